#include "server/methods/auto/kinks.h"

#include <algorithm>
#include <cmath>

#include "common/base/chunks.h"

namespace talweg {

Kinks::Kinks(const MethodContext& context) {
  const v1::Loss::Kind loss = context.binding.problem.loss().kind();
  if (IsSmooth(loss)) return;
  // At first nearly every row lies on the rounded part.
  const double deviation = std::sqrt(context.data.target_variance());
  first_width_ = IsClassifier(loss) ? 2 : 4 * (deviation > 0 ? deviation : 1);
  smoothing_.width = first_width_;
  may_anchor_ = SlopesCanTravel(context.data, context.binding.shape);
  anchored_ = may_anchor_ && AnchorsAtOnce(context.data.totals.rows(), context.binding.shape);
}

// There each row can move its score alone, at a price that the penalty sets. At a width to match,
// a stage is well conditioned and still takes the slopes a good part of the way.
void Kinks::SuitWideData(const MethodContext& context, const Frame& frame) {
  const Regularizer& regularizer = context.binding.regularizer;
  const double rows = context.data.totals.rows();
  if (!anchored_ || !regularizer.is_ridge() || context.binding.shape.features < rows) {
    return;
  }
  // A column that many rows share frees each of them less. The leading ones are left out if there
  // are others, since a few of them may dwarf the rest.
  const size_t first = frame.shifts.size() < frame.spreads.size() ? frame.shifts.size() : 0;
  const double freedom = SumTerms(context.pool, first, frame.spreads.size(), [&](size_t j) {
    const double l2 = regularizer.penalties().l2(j * context.binding.shape.outputs);
    const double sharing = std::sqrt(std::max<double>(context.data.column_rows[j], 1));
    return frame.spreads[j] / (l2 * rows * sharing);
  });
  if (freedom < 1e9 * first_width_) smoothing_.width = std::max(first_width_, 2 * freedom);
}

bool Kinks::IsStageDone(const Evaluation& at, double decrease, double aim) const {
  if (!NeedsMoreStages(at, aim)) return false;
  if (!anchored_) return decrease <= 0.03 * at.slack;
  return decrease <= 0.1 * smoothing_.width * at.sum.motion() / at.sum.weight();
}

void Kinks::Advance(const Evaluation& at, int steps, double aim) {
  ++stages_;
  double factor = 1;
  if (!anchored_) {
    factor = std::clamp(std::sqrt(0.2 * aim / at.slack), 0.25, 0.7);
  } else if (stages_ <= 2 || (at.slack > std::max(0.5 * last_slack_, aim) && steps <= 2)) {
    factor = 0.5;  // The stages are easy but gain little.
  }
  last_slack_ = at.slack;
  smoothing_ = {std::max(factor * smoothing_.width, 1e-9 * first_width_), at.slopes};
  // Below this, too few rows are left on the rounded part.
  anchored_ = anchored_ || (may_anchor_ && smoothing_.width < 1e-3 * first_width_);
}

}  // namespace talweg
