#include "server/methods/separable.h"

#include <numbers>

namespace talweg {

bool SeparatesEveryRow(const MethodContext& context, const Evaluation& at) {
  const Regularizer& regularizer = context.binding.regularizer;
  const internal::ShardSummary& totals = context.data.totals;
  // A row on the wrong side has a loss of at least log 2.
  const double least_mistake = totals.least_weight() * std::numbers::ln2 * (1 - 1e-9);
  return context.binding.problem.loss().kind() == v1::Loss::LOGISTIC && regularizer.is_smooth() &&
         regularizer.l2() == 0 && totals.greatest_offset() == 0 && at.sum.loss() < least_mistake;
}

}  // namespace talweg
