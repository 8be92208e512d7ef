#include "server/methods/auto/diagnosis.h"

#include <cmath>
#include <numbers>

#include "server/methods/chunks.h"

namespace talweg {

bool SeparatesEveryRow(const MethodContext& context, const Evaluation& at) {
  const Regularizer& regularizer = context.binding.regularizer;
  const internal::ShardSummary& totals = context.data.totals;
  // A row on the wrong side has a loss of at least log 2.
  const double least_mistake = totals.least_weight() * std::numbers::ln2 * (1 - 1e-9);
  return context.binding.problem.loss().kind() == v1::Loss::LOGISTIC && regularizer.is_smooth() &&
         regularizer.l2() == 0 && totals.greatest_offset() == 0 && at.sum.loss() < least_mistake;
}

// float32 moves a score by about 3e-8 times the size of its terms, which matters if they cancel.
double RoundingError(const Objective& objective, std::span<const double> point,
                     const Evaluation& at) {
  const MethodContext& context = objective.context();
  if (!context.data.totals.rounded()) return 0;
  const Frame& frame = objective.frame();
  const size_t outputs = context.binding.shape.outputs;
  const double squares = SumTerms(context.pool, 0, frame.spreads.size(), [&](size_t j) {
    const std::span w = point.subspan((j + 1) * outputs, outputs);
    return std::inner_product(w.begin(), w.end(), w.begin(), 0.0) *
           (frame.spreads[j] + frame.shift(j) * frame.shift(j));
  });
  const double blur = 3e-8 * std::sqrt(squares);
  // The first-order terms of the rows have random signs, and mostly cancel.
  return blur * (0.1 * at.slope_size + blur * at.sum.curvature() / at.sum.weight());
}

}  // namespace talweg
