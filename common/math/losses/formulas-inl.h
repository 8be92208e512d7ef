// The losses of one score, each written once for vectors of any width. A formula has
//   At(y, z, smoothing)  the value and the derivatives (unused ones are optimised away),
//   Conjugate(y, a)      l*(y, a), where it is finite,
//   Ascend(y, z, q, a)   see Loss::Ascend,
//   Mean(z)              the prediction,
//   MaxSlope(reach)      see Loss::MaxSlope.
// A long one may come in two halves, At = Finish(y, z, Begin(z)).
// Classifiers get y = -1 or +1. Highway compiles this file once for each instruction set.
#if defined(TALWEG_FORMULAS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TALWEG_FORMULAS_INL_H
#undef TALWEG_FORMULAS_INL_H
#else
#define TALWEG_FORMULAS_INL_H
#endif

#include <algorithm>
#include <limits>
#include <numbers>
#include <utility>

#include "common/math/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace talweg::HWY_NAMESPACE {

struct Terms {
  Vec value, smoothed_value, slope, curvature;
};

struct DualStep {
  Vec dual, rate;
};

// The step where l* is a parabola with the given curvature over [low, high], and a z - l*(a) rises
// at the rate `pull`.
HWY_INLINE DualStep ParabolaStep(Vec a, Vec pull, Vec curvature, Vec low, Vec high) {
  const Vec rate = All(1) / curvature;
  const Vec free = MulAdd(pull, rate, a);
  const Vec dual = hn::Clamp(free, low, high);
  return {dual, IfThenElseZero(dual == free, rate)};
}

// A Newton step, for exponentials. It ends between a and the slope, where l* is finite. It moves
// the score by at most 4, since the curvature says nothing about places further off.
HWY_INLINE DualStep NewtonStep(const Terms& at, Vec q, Vec a) {
  const Vec way = at.slope - a;
  const Vec share = All(1) / Max(MulAdd(q, at.curvature, All(1)), All(0.25) * q * Abs(way));
  return {MulAdd(share, way, a), share * at.curvature};
}

struct Formula {
  static Vec Mean(Vec z) { return z; }
};

// 1 / (1 + x) and log(1 + x) for x in [0, 1], with one slow division where Highway's take three.
// The logarithm is the series of 2 atanh(s) in |s| < 0.172, after halving 1 + x if it is large.
HWY_INLINE std::pair<Vec, Vec> InverseAndLog1p(Vec x) {
  const Vec halved = IfThenElseZero(x > All(std::numbers::sqrt2 - 1), All(1));
  const Vec below = All(2) + halved + x;
  const Vec both = All(1) / ((All(1) + x) * below);
  const Vec s = (x - halved) * (All(1) + x) * both;
  const Vec square = s * s;
  Vec series = All(2.0 / 19);
#pragma GCC unroll 9
  for (int power = 17; power > 0; power -= 2) series = MulAdd(series, square, All(2.0 / power));
  return {below * both, MulAdd(s, series, halved * All(std::numbers::ln2))};
}

// l = log(1 + exp(-y z)).  With q = -y a in [0, 1],  l* = q log q + (1 - q) log(1 - q).
struct Logistic {
  static HWY_INLINE Vec Begin(Vec z) { return SafeExp(Neg(Abs(z))); }
  static HWY_INLINE Terms At(Vec y, Vec z, double /*smoothing*/) { return Finish(y, z, Begin(z)); }
  static HWY_INLINE Terms Finish(Vec y, Vec z, Vec odds) {
    const Vec margin = y * z;
    const auto [likelier, log] = InverseAndLog1p(odds);
    const Vec value = Max(Neg(margin), All(0)) + log;
    const Vec wrong = IfThenElse(margin < All(0), likelier, odds * likelier);
    return {value, value, Neg(y) * wrong, odds * likelier * likelier};
  }
  static Vec Conjugate(Vec y, Vec a) { return XLogX(Neg(y) * a) + XLogX(All(1) + y * a); }
  static DualStep Ascend(Vec y, Vec z, Vec q, Vec a) { return NewtonStep(At(y, z, 0), q, a); }
  static Vec Mean(Vec z) { return Neg(At(All(1), Neg(z), 0).slope); }
  static double MaxSlope(double /*reach*/) { return 1; }
};

// l = max(low r, high r) for a residual r, and its Moreau envelope, with derivatives in r.
HWY_INLINE Terms Kink(Vec r, double low, double high, double smoothing) {
  const Vec value = Max(All(low) * r, All(high) * r);
  if (smoothing == 0) {
    const Vec slope = IfThenElse(r > All(0), All(high), IfThenElseZero(r < All(0), All(low)));
    return {value, value, slope, All(0)};
  }
  const Vec free = r * All(1 / smoothing);
  const Vec slope = hn::Clamp(free, All(low), All(high));
  return {value, slope * (r - All(smoothing / 2) * slope), slope,
          IfThenElseZero(slope == free, All(1 / smoothing))};
}

// l = max(0, 1 - y z).  l* = y a, for y a in [-1, 0].
struct Hinge : Formula {
  static HWY_INLINE Terms At(Vec y, Vec z, double smoothing) {
    Terms terms = Kink(All(1) - y * z, 0, 1, smoothing);
    terms.slope = Neg(y) * terms.slope;
    return terms;
  }
  static Vec Conjugate(Vec y, Vec a) { return y * a; }
  static DualStep Ascend(Vec y, Vec z, Vec q, Vec a) {
    return ParabolaStep(a, z - y, q, Min(Neg(y), All(0)), Max(Neg(y), All(0)));
  }
  static double MaxSlope(double /*reach*/) { return 1; }
};

// l = max(0, 1 - y z)^2.  l* = y a + a^2 / 4, for y a <= 0.
struct SquaredHinge : Formula {
  static HWY_INLINE Terms At(Vec y, Vec z, double /*smoothing*/) {
    const Vec r = Max(All(1) - y * z, All(0));
    return {r * r, r * r, All(-2) * y * r, IfThenElseZero(r > All(0), All(2))};
  }
  static Vec Conjugate(Vec y, Vec a) { return a * (y + All(0.25) * a); }
  static DualStep Ascend(Vec y, Vec z, Vec q, Vec a) {
    const Vec far = y * All(-std::numeric_limits<double>::infinity());
    return ParabolaStep(a, z - y - All(0.5) * a, q + All(0.5), Min(far, All(0)), Max(far, All(0)));
  }
  static double MaxSlope(double reach) { return 2 * (1 + reach); }
};

// With r = z - y:  l = r^2 / 2 if |r| <= limit, else limit (|r| - limit / 2).
// l* = y a + a^2 / 2, for |a| <= limit.  An infinite limit gives the squared loss.
struct Huber : Formula {
  double limit = std::numeric_limits<double>::infinity();

  HWY_INLINE Terms At(Vec y, Vec z, double /*smoothing*/) const {
    const Vec r = z - y;
    const Vec slope = hn::Clamp(r, All(-limit), All(limit));
    const Vec value = slope * (r - All(0.5) * slope);
    return {value, value, slope, IfThenElseZero(slope == r, All(1))};
  }
  static Vec Conjugate(Vec y, Vec a) { return a * (y + All(0.5) * a); }
  DualStep Ascend(Vec y, Vec z, Vec q, Vec a) const {
    return ParabolaStep(a, z - y - a, q + All(1), All(-limit), All(limit));
  }
  double MaxSlope(double reach) const { return std::min(limit, reach); }
};

// l = max(level (y - z), (level - 1) (y - z)).  l* = y a, for a in [-level, 1 - level].
struct Quantile : Formula {
  double level;

  HWY_INLINE Terms At(Vec y, Vec z, double smoothing) const {
    return Kink(z - y, -level, 1 - level, smoothing);
  }
  static Vec Conjugate(Vec y, Vec a) { return y * a; }
  DualStep Ascend(Vec y, Vec z, Vec q, Vec a) const {
    return ParabolaStep(a, z - y, q, All(-level), All(1 - level));
  }
  double MaxSlope(double /*reach*/) const { return std::max(level, 1 - level); }
};

// l = exp(z) - y z - y + y log y.  l* = (y + a) log(y + a) - a - y log y, for y + a >= 0.
struct Poisson {
  static HWY_INLINE Terms At(Vec y, Vec z, double /*smoothing*/) {
    const Vec mean = SafeExp(z);
    const Vec value = mean - y + (XLogX(y) - y * z);
    return {value, value, mean - y, mean};
  }
  static Vec Conjugate(Vec y, Vec a) { return XLogX(y + a) - XLogX(y) - a; }
  static DualStep Ascend(Vec y, Vec z, Vec q, Vec a) { return NewtonStep(At(y, z, 0), q, a); }
  static Vec Mean(Vec z) { return SafeExp(z); }
  // exp(reach) is a bound, but a step made from it would never move.
  static double MaxSlope(double /*reach*/) { return std::numeric_limits<double>::infinity(); }
};

}  // namespace talweg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
