#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace talweg {

// Finds a key's position in a model's list: in a plain table for the low keys, as far as they are
// dense, and in a hash table for the rest. So memory follows the number of keys, not their size.
class FeatureIndex {
 public:
  static constexpr uint32_t kAbsent = std::numeric_limits<uint32_t>::max();

  // `keys` ascend.
  explicit FeatureIndex(std::span<const uint64_t> keys);

  uint32_t Find(uint64_t key) const {
    if (key < low_.size()) return low_[key];
    const auto found = high_.find(key);
    return found == high_.end() ? kAbsent : found->second;
  }

 private:
  std::vector<uint32_t> low_;
  absl::flat_hash_map<uint64_t, uint32_t> high_;
};

}  // namespace talweg
