#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "talweg/v1/job.pb.h"

namespace talweg {

struct Interval {
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();
};

// The terms l1 |x| + ridge x^2 / 2 + tilt x that every weight x has to pay.
struct Prices {
  double l1 = 0;
  double ridge = 0;
  double tilt = 0;

  // The x in `range` that minimises them plus curvature x^2 / 2 - pull x.
  double Minimiser(double curvature, double pull, Interval range) const {
    const double net = pull - tilt;
    const double shrunk = net - std::clamp(net, -l1, l1);
    return std::clamp(shrunk / (curvature + ridge), range.lower, range.upper);
  }
  // Their derivative, away from 0.
  double Slope(double x) const { return std::copysign(l1, x) + ridge * x + tilt; }
};

// The penalties of each weight: those of the problem, on the weight times its unit.
class Penalties {
 public:
  Penalties(double l2, double l1, const double* units) : l2_(l2), l1_(l1), units_(units) {}

  double l2(size_t i) const { return units_ == nullptr ? l2_ : l2_ * units_[i] * units_[i]; }
  double l1(size_t i) const { return units_ == nullptr ? l1_ : l1_ * units_[i]; }

 private:
  double l2_;
  double l1_;
  const double* units_;
};

// The penalties and the set: g(w) = l2/2 |w|^2 + l1 |w|_1 on X, and infinity outside.
//
// Every X is a box, and for balls and the simplex also a budget on one sum over the weights
// (of w^2, |w| or w). A Lagrange multiplier turns the budget into Prices, so that all sets share
// one coordinate rule and one search for the multiplier.
class Regularizer {
 public:
  // `ranges` and `units` have an element for each feature, or are empty. Weight i belongs to
  // feature i / outputs. Units are positive, and do not affect X.
  Regularizer(const v1::Problem& problem, std::span<const Interval> ranges, size_t features,
              size_t outputs, std::span<const double> units = {});

  // That of the given features alone, as if the weights of the others were held at 0.
  Regularizer Narrow(std::span<const uint32_t> features, size_t outputs) const;

  // The greatest of any weight.
  double l2() const { return l2_ * greatest_unit_ * greatest_unit_; }
  double l1() const { return l1_ * greatest_unit_; }
  bool has_units() const { return !units_.empty(); }
  // Cheap to copy into a loop.
  Penalties penalties() const { return {l2_, l1_, has_units() ? units_.data() : nullptr}; }
  Interval range(size_t i) const { return ranges_.empty() ? range_ : ranges_[i]; }

  bool has_budget() const { return budget_ != Budget::kNone; }
  bool is_constrained() const { return has_budget() || boxed_; }
  // True if g is l2/2 |w|^2 and nothing else.
  bool is_smooth() const { return l1_ == 0 && !is_constrained(); }
  // True if it is that, and not 0.
  bool is_ridge() const { return is_smooth() && l2_ > 0; }
  // True if a penalty or a bounded set keeps the weights from growing for ever.
  bool holds_weights() const { return l1_ + l2_ > 0 || std::isfinite(MaxNorm()); }
  // The radius of X if it is an L2 ball, else infinity.
  double l2_radius() const;
  // True if decay and the proximal map only ever multiply w by a number.
  bool only_scales() const {
    return l1_ == 0 && !has_units() && (!is_constrained() || budget_ == Budget::kL2);
  }

  // The greatest norm in X, and the greatest distance in X from Project(0). May be infinite.
  double MaxNorm() const;
  double MaxDistanceFromStart() const;

  // g(w), for w in X; or the share of the weights from `first` on that `w` holds.
  double Penalty(std::span<const double> w, size_t first = 0) const;

  // Replaces w by the x in X that minimises |x - w|^2 / 2 + step l1 |x|_1.
  void Prox(std::span<double> w, double step) const;
  // Likewise with the distance sum_i metric_i (x_i - w_i)^2 / 2.
  void Prox(std::span<double> w, double step, std::span<const double> metric) const;
  void Project(std::span<double> w) const { Prox(w, 0); }
  // Moves a point that is nearly in X into it, without changing which weights are 0.
  void PullInside(std::span<double> w) const;

  // The largest s in [0, 1] for which the conjugate g*(s u) is finite.
  double FeasibleScale(std::span<const double> u) const;
  // An upper bound on g(w) + g*(s u) - s u.w, tight up to rounding. It is 0 just when s u is a
  // subgradient at w.
  double FenchelGap(std::span<const double> w, std::span<const double> u, double s) const;

  // For solvers that minimise a quadratic of their own over X:

  // Weight i's L1 term times `step`, and the multiplier's term.
  Prices PricesAt(size_t i, double multiplier, double step = 1) const {
    // On the simplex a uniform L1 term is constant, and would only swamp small pulls.
    const double l1 = budget_ == Budget::kSum && !has_units() ? 0 : step * penalties().l1(i);
    return {.l1 = l1 + (budget_ == Budget::kL1 ? multiplier : 0),
            .ridge = Ridge(multiplier),
            .tilt = budget_ == Budget::kSum ? multiplier : 0};
  }
  double Ridge(double multiplier) const { return budget_ == Budget::kL2 ? multiplier : 0; }
  // The derivative of Prices::Slope(x) in the multiplier: the budget's normal at x.
  double Normal(double x) const { return budget_ == Budget::kL2 ? x : std::copysign(1.0, x); }
  // True if x is neither at a bound nor at a kink of `prices`.
  static bool IsFree(double x, Interval range, const Prices& prices) {
    return x > range.lower && x < range.upper && (x != 0 || prices.l1 == 0);
  }
  // Where a free x can go before it meets one.
  static Interval FaceRange(double x, Interval range, const Prices& prices) {
    if (prices.l1 == 0) return range;
    return x > 0 ? Interval{std::max(range.lower, 0.0), range.upper}
                 : Interval{range.lower, std::min(range.upper, 0.0)};
  }

  // True if x uses the whole budget, up to rounding.
  bool SpendsBudget(std::span<const double> x) const { return Usage(x) >= size_ * (1 - 1e-13); }
  // True if the budget holds with equality at this multiplier.
  bool Binds(double multiplier) const { return budget_ == Budget::kSum || multiplier > 0; }

  // Finds the multiplier at which x meets the budget, leaves that x, and returns the multiplier.
  // `minimise` sets x to the quadratic's minimiser under a multiplier, and returns n' H^-1 n, where
  // n is the normal and H the quadratic's matrix plus the ridge, both on the free weights.
  double MeetBudget(absl::FunctionRef<double(double)> minimise, std::span<double> x,
                    double guess) const;

 private:
  enum class Budget { kNone, kL2, kL1, kSum };

  // The L2 norm, the L1 norm or the sum.
  double Usage(std::span<const double> x) const;
  // Sets x to the minimiser over X of sum_i curvature(i) x_i^2 / 2 - pull_i x_i + step l1 |x_i|,
  // and returns the multiplier.
  template <class Curvature>
  double MinimiseDiagonal(Curvature curvature, std::span<const double> pull, double step,
                          std::span<double> x) const;
  double BestMultiplier(std::span<const double> u) const;

  double l2_;
  double l1_;
  Budget budget_ = Budget::kNone;
  double size_ = 0;
  bool boxed_;
  Interval range_;
  std::vector<Interval> ranges_;
  std::vector<double> units_;
  double greatest_unit_;
  size_t weights_;
};

}  // namespace talweg
