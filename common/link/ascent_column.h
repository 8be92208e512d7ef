#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

// A column of an Ascent is a float for each output's weight, and then one for its step and its
// factor. Those two only steer, and a pass is bound by the cache, so 16 bits will do for each.
namespace talweg {

constexpr size_t AscentColumnSize(size_t outputs) { return outputs + 1; }

inline constexpr int kFactorShift = 16;

// The result serves as the step. Its lower half is also the upper half of the factor.
inline float StepWithFactor(float step, float factor) {
  const uint32_t high = std::bit_cast<uint32_t>(step) >> kFactorShift << kFactorShift;
  const uint32_t low = (std::bit_cast<uint32_t>(factor) + 0x8000) >> kFactorShift;
  return std::bit_cast<float>(high | low);
}

inline float FactorOf(float step) {
  return std::bit_cast<float>(std::bit_cast<uint32_t>(step) << kFactorShift);
}

}  // namespace talweg
