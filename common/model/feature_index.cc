#include "common/model/feature_index.h"

#include <algorithm>

namespace talweg {

FeatureIndex::FeatureIndex(std::span<const uint64_t> keys) {
  // Eight slots of the plain table take about the memory of one hashed key.
  const uint64_t limit = 8 * keys.size() + (1 << 20);
  const size_t low_keys = std::ranges::lower_bound(keys, limit) - keys.begin();
  if (low_keys > 0) low_.assign(keys[low_keys - 1] + 1, kAbsent);
  for (size_t j = 0; j < low_keys; ++j) low_[keys[j]] = j;
  high_.reserve(keys.size() - low_keys);
  for (size_t j = low_keys; j < keys.size(); ++j) high_.emplace(keys[j], j);
}

}  // namespace talweg
