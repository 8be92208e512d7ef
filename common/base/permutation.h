#pragma once

#include <bit>
#include <cstdint>

#include "common/base/random.h"

namespace talweg {

// A seeded order of 0 ... size - 1 that takes no memory: a Feistel network over the next power
// of four, applied again until it lands in range.
class Permutation {
 public:
  Permutation(uint64_t size, uint64_t key)
      : size_(size), key_(key), half_bits_((std::bit_width(size) + 1) / 2) {}

  uint64_t operator[](uint64_t index) const {
    const uint64_t mask = (uint64_t{1} << half_bits_) - 1;
    do {
      for (uint64_t round = 0; round < 4; ++round) {
        const uint64_t low = index & mask;
        const uint64_t high = (index >> half_bits_) ^ (Random::Mix(key_ + 4 * low + round) & mask);
        index = (low << half_bits_) | high;
      }
    } while (index >= size_);
    return index;
  }

 private:
  uint64_t size_;
  uint64_t key_;
  uint64_t half_bits_;
};

}  // namespace talweg
