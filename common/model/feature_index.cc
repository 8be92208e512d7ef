#include "common/model/feature_index.h"

#include <algorithm>
#include <bit>

namespace talweg {
namespace {

constexpr size_t kLookAhead = 24;

}  // namespace

FeatureIndex::FeatureIndex(std::span<const uint64_t> keys) {
  // Eight slots of the plain table take about the memory of one hashed key.
  const uint64_t limit = 8 * keys.size() + (1 << 20);
  const size_t low_keys = std::ranges::lower_bound(keys, limit) - keys.begin();
  if (low_keys > 0) low_.assign(keys[low_keys - 1] + 1, kAbsent);
  for (size_t j = 0; j < low_keys; ++j) low_[keys[j]] = j;
  high_.resize(std::bit_ceil(2 * (keys.size() - low_keys + 1)));
  shift_ = 64 - std::countr_zero(high_.size());
  for (size_t j = low_keys; j < keys.size(); ++j) {
    if (j + kLookAhead < keys.size()) __builtin_prefetch(&high_[Home(keys[j + kLookAhead])]);
    high_[CellOf(keys[j])] = {keys[j], static_cast<uint32_t>(j)};
  }
}

void FeatureIndex::FindAll(std::span<const uint64_t> keys, std::vector<uint32_t>& positions) const {
  positions.resize(keys.size());
  if (high_.size() <= kLookAhead) {  // Nothing to wait for.
    std::ranges::transform(keys, positions.begin(), [&](uint64_t key) { return Find(key); });
    return;
  }
  for (size_t e = 0; e < keys.size(); ++e) {
    if (e + kLookAhead < keys.size()) __builtin_prefetch(&high_[Home(keys[e + kLookAhead])]);
    positions[e] = Find(keys[e]);
  }
}

}  // namespace talweg
