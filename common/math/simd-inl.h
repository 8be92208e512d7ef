// Vectors of doubles. Highway compiles this file once for each instruction set.
#if defined(TALWEG_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TALWEG_SIMD_INL_H
#undef TALWEG_SIMD_INL_H
#else
#define TALWEG_SIMD_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <span>

HWY_BEFORE_NAMESPACE();
namespace talweg::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<double> kDoubles;
inline constexpr hn::Rebind<float, hn::ScalableTag<double>> kFloats;  // As many.
inline constexpr size_t kLanes = hn::MaxLanes(kDoubles);
using Vec = hn::Vec<hn::ScalableTag<double>>;

HWY_INLINE Vec All(double value) { return Set(kDoubles, value); }
HWY_INLINE double Total(Vec v) { return GetLane(SumOfLanes(kDoubles, v)); }

// Lane i gets the total of vector i. Neighbours are added until one vector is left.
template <size_t Count>
HWY_INLINE Vec TotalOfEach(const std::array<Vec, Count>& vectors) {
  if constexpr (Count == 1) {
    return vectors[0];
  } else {
    std::array<Vec, Count / 2> pairs;
    for (size_t i = 0; i < pairs.size(); ++i) {
      pairs[i] = ConcatEven(kDoubles, vectors[2 * i + 1], vectors[2 * i]) +
                 ConcatOdd(kDoubles, vectors[2 * i + 1], vectors[2 * i]);
    }
    return TotalOfEach(pairs);
  }
}

HWY_INLINE Vec Read(const double* from) { return LoadU(kDoubles, from); }
HWY_INLINE Vec Read(const float* from) { return PromoteTo(kDoubles, LoadU(kFloats, from)); }
HWY_INLINE void Write(Vec v, double* to) { StoreU(v, kDoubles, to); }
HWY_INLINE void Write(Vec v, float* to) { StoreU(DemoteTo(kFloats, v), kFloats, to); }

#if HWY_MEM_OPS_MIGHT_FAULT
// Out of line, so that the loops around them keep their registers.
HWY_NOINLINE inline Vec ReadRest(std::span<const double> from) {
  std::array<double, kLanes> rest{};
  std::ranges::copy(from, rest.begin());
  return Read(rest.data());
}

HWY_NOINLINE inline void WriteRest(Vec v, std::span<double> to) {
  std::array<double, kLanes> rest{};
  Write(v, rest.data());
  std::copy_n(rest.begin(), to.size(), to.begin());
}
#else
HWY_INLINE Vec ReadRest(std::span<const double> from) {
  return MaskedLoad(FirstN(kDoubles, from.size()), kDoubles, from.data());
}

HWY_INLINE void WriteRest(Vec v, std::span<double> to) {
  BlendedStore(v, FirstN(kDoubles, to.size()), kDoubles, to.data());
}
#endif

// The vector at `at`, with zeros past the end.
HWY_INLINE Vec Read(std::span<const double> from, size_t at) {
  return HWY_LIKELY(at + kLanes <= from.size()) ? Read(&from[at]) : ReadRest(from.subspan(at));
}

// Writes the lanes that fit.
HWY_INLINE void Write(Vec v, std::span<double> to, size_t at) {
  HWY_LIKELY(at + kLanes <= to.size()) ? Write(v, &to[at]) : WriteRest(v, to.subspan(at));
}

HWY_INLINE double Total(std::span<const double> list) {
  Vec sum = All(0);
  for (size_t at = 0; at < list.size(); at += kLanes) sum += Read(list, at);
  return Total(sum);
}

// Highway's Exp is valid up to 706 only. The lower limit keeps out slow subnormal numbers.
HWY_INLINE Vec SafeExp(Vec x) {
  return IfThenZeroElse(x < All(-600), hn::Exp(kDoubles, hn::Clamp(x, All(-600), All(700))));
}

// x log x, and 0 where rounding has left x at or below 0.
HWY_INLINE Vec XLogX(Vec x) { return IfThenElseZero(x > All(1e-300), x * hn::Log(kDoubles, x)); }

}  // namespace talweg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
