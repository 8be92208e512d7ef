#include "worker/shards/key_codes.h"

#include <algorithm>

namespace talweg {

KeyCodes::KeyCodes(uint64_t shard_bytes)
    : small_limit_(std::clamp<uint64_t>(shard_bytes / 16, 1 << 12, kLarge)) {}

std::vector<uint32_t> KeyCodes::Encode(std::span<const uint64_t> keys) {
  std::vector<uint32_t> codes(keys.begin(), keys.end());
  uint64_t all_bits = 0;
  for (const uint64_t key : keys) all_bits |= key;
  const std::scoped_lock lock(mutex_);
  if (all_bits < small_limit_) {
    small_slots_ = std::max<size_t>(small_slots_, all_bits + 1);
    return codes;
  }
  for (size_t e = 0; e < keys.size(); ++e) {
    if (keys[e] < small_limit_) {
      small_slots_ = std::max<size_t>(small_slots_, keys[e] + 1);
    } else {
      codes[e] = large_.try_emplace(keys[e], kLarge + large_.size()).first->second;
    }
  }
  return codes;
}

void KeyCodes::AppendLarge(std::vector<Entry>& entries) const {
  const size_t small = entries.size();
  for (const auto& [key, code] : large_)
    entries.push_back({key, static_cast<uint32_t>(Slot(code))});
  std::ranges::sort(std::span(entries).subspan(small), {}, &Entry::key);
}

}  // namespace talweg
