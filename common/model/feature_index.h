#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace talweg {

// Finds a key's position in a model's list: in a plain table for the low keys, as far as they are
// dense, and in a hash table for the rest. So memory follows the number of keys, not their size.
class FeatureIndex {
 public:
  static constexpr uint32_t kAbsent = std::numeric_limits<uint32_t>::max();

  // `keys` ascend.
  explicit FeatureIndex(std::span<const uint64_t> keys);

  uint32_t Find(uint64_t key) const {
    return key < low_.size() ? low_[key] : high_[CellOf(key)].position;
  }

  // Faster than one by one, since it waits for the memory of many keys at once.
  void FindAll(std::span<const uint64_t> keys, std::vector<uint32_t>& positions) const;

 private:
  // Of a table with open addressing, which unlike a library's can be prefetched by key.
  struct Cell {
    uint64_t key = 0;
    uint32_t position = kAbsent;
  };

  size_t Home(uint64_t key) const { return key * 0x9E3779B97F4A7C15 >> shift_; }
  // The cell that has the key, or else the empty one that would.
  size_t CellOf(uint64_t key) const {
    size_t at = Home(key);
    while (high_[at].key != key && high_[at].position != kAbsent)
      at = (at + 1) & (high_.size() - 1);
    return at;
  }

  std::vector<uint32_t> low_;
  std::vector<Cell> high_;
  int shift_ = 0;
};

}  // namespace talweg
