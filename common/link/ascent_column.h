#pragma once

#include <bit>
#include <cstdint>

namespace talweg {

// A column of an Ascent, in eight bytes, since a pass is bound by the cache. Its step and its
// factor only steer, so 16 bits will do for each.
struct AscentColumn {
  static constexpr int kFactorShift = 16;

  static AscentColumn Of(float weight, float step, float factor) {
    const uint32_t high = std::bit_cast<uint32_t>(step) >> kFactorShift << kFactorShift;
    const uint32_t low = (std::bit_cast<uint32_t>(factor) + 0x8000) >> kFactorShift;
    return {weight, std::bit_cast<float>(high | low)};
  }

  float factor() const {
    return std::bit_cast<float>(std::bit_cast<uint32_t>(step) << kFactorShift);
  }

  float weight;
  float step;  // Its lower half is also the upper half of the factor.
};

}  // namespace talweg
