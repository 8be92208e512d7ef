#pragma once

#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace talweg {

// Stands in 32-bit codes for a shard's 64-bit feature keys, and turns codes into slots of a table
// whose size follows the data, whatever the keys. A small key is its own code and slot; the others
// are numbered as they come.
class KeyCodes {
 public:
  explicit KeyCodes(uint64_t shard_bytes);

  // Thread-safe. Slots are settled only after the last call.
  std::vector<uint32_t> Encode(std::span<const uint64_t> keys);

  size_t slots() const { return small_slots_ + large_.size(); }
  size_t Slot(uint32_t code) const { return code < kLarge ? code : code - kLarge + small_slots_; }

  struct Entry {
    uint64_t key;
    uint32_t slot;
  };
  // The slots for which `used` holds, by ascending key.
  template <class Used>
  std::vector<Entry> Sorted(Used used) const {
    std::vector<Entry> entries;
    for (uint32_t slot = 0; slot < small_slots_; ++slot) {
      if (used(slot)) entries.push_back({slot, slot});
    }
    AppendLarge(entries);
    return entries;
  }

 private:
  static constexpr uint32_t kLarge = uint32_t{1} << 31;

  void AppendLarge(std::vector<Entry>& entries) const;

  uint64_t small_limit_;
  std::mutex mutex_;
  size_t small_slots_ = 0;
  absl::flat_hash_map<uint64_t, uint32_t> large_;
};

}  // namespace talweg
