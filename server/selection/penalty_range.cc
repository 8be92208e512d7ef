#include "server/selection/penalty_range.h"

#include <algorithm>
#include <cmath>

#include "common/base/status.h"
#include "server/methods/objective.h"
#include "server/methods/start.h"

namespace talweg {

absl::StatusOr<PenaltyRange> FindPenaltyRange(bool of_l1, const ColumnMoments& moments,
                                              const MethodContext& context) {
  const Binding& binding = context.binding;
  const PointShape shape = binding.shape;
  const std::vector point = StartingPoint(context, {.spreads = moments.variances});
  const Smoothing smoothing{std::max(1e-3 * std::sqrt(context.data.target_variance()), 1e-100)};
  ASSIGN_OR_RETURN(const Evaluation at, Objective(context).Evaluate(point, smoothing, {}));

  const std::vector units =
      binding.problem.standardize() ? moments.Units() : std::vector(shape.features, 1.0);
  double steepest = 0;
  double widest = 0;
  double narrowest = INFINITY;
  for (size_t j = 0; j < shape.features; ++j) {
    const double mean = moments.means[j];
    const double spread =
        (moments.variances[j] + (shape.intercept ? 0 : mean * mean)) / (units[j] * units[j]);
    if (spread == 0) continue;
    widest = std::max(widest, spread);
    if (std::isinf(narrowest) || context.data.column_rows[j] >= context.data.totals.rows() / 100) {
      narrowest = std::min(narrowest, spread);
    }
    for (size_t k = 0, i = j * shape.outputs; k < shape.outputs; ++k, ++i) {
      // The intercept takes up the part of the slope that comes from the column's mean.
      const double slope = at.gradient()[shape.outputs + i] - mean * at.gradient()[k];
      const Interval range = binding.regularizer.range(i);
      if (slope < 0 ? range.upper > 0 : range.lower < 0)
        steepest = std::max(steepest, std::abs(slope) / units[j]);
    }
  }
  // The curvature of a parabola with this value and this slope, which also serves for a kink.
  const double curvature = shape.outputs * at.slope_size * at.slope_size / (2 * at.loss);
  const PenaltyRange range =
      of_l1 ? PenaltyRange{steepest, 0.03 * at.slope_size * std::sqrt(narrowest)}
            : PenaltyRange{curvature * widest, 0.03 * curvature * narrowest};
  // Where labels or columns are constant, any penalty does as well as another.
  return std::isnormal(range.top) && std::isnormal(range.loose) ? range : PenaltyRange();
}

}  // namespace talweg
