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
        column_rows_(objective.context().data.column_rows),
        full_share_(1.0 / objective.context().data.totals.rows()),
        outputs_(objective.context().binding.shape.outputs),
        measured_(View(at.sum.diagonal())),
        share_(1 / at.sum.weight()),
        mean_(at.sum.curvature() * share_ / outputs_),
        penalties_(objective.context().binding.regularizer.penalties()) {
    damping_ = std::max(damping, 1e-13) * std::max({mean_, at.SecantCurvature(outputs_), 1e-100});
    if (at.smoothing.width > 0) {
      // In the last stages of a close solve, it would only hold the steps back.
      row_curvature_ = std::min(1.0, 1e5 * at.slack / at.value) / at.smoothing.width;
    } else if (HasFlatParts(objective.context().binding.problem.loss().kind())) {
      row_curvature_ = 1;
    }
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
  // What steps should expect beyond the loss's part.
  double Added(size_t i, double spread, double loss) const {
    const double damping = damping_ * (spread == 0 ? least_spread_ : spread);
    return i < outputs_ ? damping
                        : damping + penalties_.l2(i - outputs_) + CurvatureAhead(i, spread, loss);
  }

 private:
  // All rows of a rare column may lie on flat parts of the loss, but a step will soon bring one
  // onto the curved part. This is about that row's curvature. It fades as `loss` grows.
  double CurvatureAhead(size_t i, double spread, double loss) const {
    if (row_curvature_ == 0) return 0;
    const double share = 1.0 / std::max(column_rows_[i / outputs_ - 1], 1U) - full_share_;
    const double of_a_row = row_curvature_ * spread * share;
    return of_a_row > 0 ? of_a_row / (1 + loss / of_a_row) : 0;
  }

  const Frame& frame_;
  std::span<const uint32_t> column_rows_;
  double full_share_;  // A row's share of a column that all rows have.
  size_t outputs_;
  std::span<const double> measured_;
  double share_;
  double mean_;
  Penalties penalties_;
  double damping_;
  double row_curvature_ = 0;
  double least_spread_ = 1;
};

}  // namespace talweg
