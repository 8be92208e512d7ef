#pragma once

#include <algorithm>
#include <cmath>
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

// The penalties and the set: g(w) = l2/2 |w|^2 + l1 |w|_1 on X, and infinity outside.
//
// Every X is a box, and for balls and the simplex also a budget on one sum over the weights
// (of w^2, |w| or w). A Lagrange multiplier turns the budget into Prices, so that all sets share
// one coordinate rule and one search for the multiplier.
class Regularizer {
 public:
  // `ranges` has an interval for each feature, or is empty. Weight i belongs to feature i /
  // outputs.
  Regularizer(const v1::Problem& problem, std::vector<Interval> ranges, size_t features,
              size_t outputs);

  double l2() const { return l2_; }
  double l1() const { return l1_; }
  Interval range(size_t i) const { return ranges_.empty() ? range_ : ranges_[i / outputs_]; }

  bool has_budget() const { return budget_ != Budget::kNone; }
  bool is_constrained() const { return has_budget() || boxed_; }
  // True if g is l2/2 |w|^2 and nothing else.
  bool is_smooth() const { return l1_ == 0 && !is_constrained(); }
  // The radius of X if it is an L2 ball, else infinity.
  double l2_radius() const;
  // True if the proximal map only ever multiplies w by a number.
  bool only_scales() const { return l1_ == 0 && (!is_constrained() || budget_ == Budget::kL2); }

  // The greatest norm in X, and the greatest distance in X from Project(0). May be infinite.
  double MaxNorm() const;
  double MaxDistanceFromStart() const;

  // g(w), for w in X.
  double Penalty(std::span<const double> w) const;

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

  Prices PricesAt(double multiplier) const;
  // The derivative of Prices::Slope(x) in the multiplier: the budget's normal at x.
  double Normal(double x) const;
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
  // How far x is beyond the budget, as a multiple of Normal()'s linear form.
  double Excess(std::span<const double> x) const;
  // True if the budget holds with equality at this multiplier.
  bool Binds(double multiplier) const { return budget_ == Budget::kSum || multiplier > 0; }

  // Finds the multiplier at which x meets the budget, leaves that x, and returns the multiplier.
  // `minimise` sets x to the quadratic's minimiser under some prices, and returns n' H^-1 n, where
  // n is the normal and H the quadratic's matrix plus the ridge, both on the free weights.
  double MeetBudget(absl::FunctionRef<double(const Prices&)> minimise, std::span<double> x,
                    double guess) const;

 private:
  enum class Budget { kNone, kL2, kL1, kSum };

  // The L2 norm, the L1 norm or the sum.
  double Usage(std::span<const double> x) const;
  // Sets x to the minimiser over X of sum_i curvature(i) x_i^2 / 2 - pull_i x_i + l1 |x_i|, and
  // returns the multiplier.
  template <class Curvature>
  double MinimiseDiagonal(Curvature curvature, std::span<const double> pull, double l1,
                          std::span<double> x) const;
  double BestMultiplier(std::span<const double> u) const;

  double l2_;
  double l1_;
  Budget budget_ = Budget::kNone;
  double size_ = 0;
  bool boxed_;
  Interval range_;
  std::vector<Interval> ranges_;
  size_t outputs_;
  size_t weights_;
};

}  // namespace talweg
