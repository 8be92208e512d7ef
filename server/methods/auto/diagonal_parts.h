#pragma once

#include <algorithm>
#include <span>

#include "server/methods/objective.h"

namespace talweg {

// The parts of the Hessian's diagonal, for a number of a point.
class DiagonalParts {
 public:
  DiagonalParts(const Objective& objective, const Evaluation& at, double damping)
      : frame_(objective.frame()),
        outputs_(objective.context().binding.shape.outputs),
        measured_(View(at.sum.diagonal())),
        share_(1 / at.sum.weight()),
        mean_(at.sum.curvature() * share_ / outputs_),
        penalties_(objective.context().binding.regularizer.penalties()) {
    damping_ = std::max(damping, 1e-13) * std::max({mean_, at.SecantCurvature(outputs_), 1e-100});
    if (std::ranges::count(frame_.spreads, 0.0) > 0) least_spread_ = frame_.LeastSpread();
  }

  // The mean square of a number's column.
  double Spread(size_t i) const { return i < outputs_ ? 1 : frame_.spreads[i / outputs_ - 1]; }
  bool IsConstant(size_t i) const { return Spread(i) == 0; }
  // The loss's part if it was measured on all rows, which it is not for a shifted column.
  double Exact(size_t i) const {
    return measured_.empty() || i < outputs_ || frame_.shift(i / outputs_ - 1) != 0
               ? 0
               : share_ * measured_[i];
  }
  double Loss(size_t i, double spread) const {
    return measured_.empty() ? mean_ * spread : share_ * measured_[i];
  }
  double Added(size_t i, double spread) const {
    return (i < outputs_ ? 0 : penalties_.l2(i - outputs_)) +
           damping_ * (spread == 0 ? least_spread_ : spread);
  }

 private:
  const Frame& frame_;
  size_t outputs_;
  std::span<const double> measured_;
  double share_;
  double mean_;
  Penalties penalties_;
  double damping_;
  double least_spread_ = 1;
};

}  // namespace talweg
