#pragma once

#include <cstdint>

namespace talweg {

// SplitMix64 (Steele, Lea and Flood, 2014). Unlike the standard library's distributions, it gives
// the same numbers everywhere, which repeatable jobs depend on.
class Random {
 public:
  // Each combination of a seed and a path, such as (shard, round), is a stream of its own.
  template <class... Path>
  explicit Random(uint64_t seed, Path... path) : state_(Mix(seed + kIncrement)) {
    ((state_ = Mix(state_ + kIncrement + static_cast<uint64_t>(path))), ...);
  }

  uint64_t Next() { return Mix(state_ += kIncrement); }

  // In [0, count), with a bias below count / 2^64.
  uint64_t Below(uint64_t count) {
    return static_cast<uint64_t>((static_cast<__uint128_t>(Next()) * count) >> 64);
  }

  // In [0, 1).
  double Uniform() { return static_cast<double>(Next() >> 11) * 0x1p-53; }

  static uint64_t Mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
    return x ^ (x >> 31);
  }

 private:
  static constexpr uint64_t kIncrement = 0x9E3779B97F4A7C15;
  uint64_t state_;
};

}  // namespace talweg
