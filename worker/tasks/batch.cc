#include <algorithm>

#include "common/link/spans.h"
#include "worker/tasks/batch_gradient.h"
#include "worker/tasks/tasks.h"

namespace talweg {

absl::StatusOr<internal::Sum> RunBatch(const internal::Batch& batch,
                                       const internal::ShardInput& input,
                                       const TaskContext& context, internal::ShardOutput& output) {
  const auto absent = [&](uint32_t row) { return row >= context.shard.rows(); };
  if (std::ranges::any_of(input.rows(), absent) || std::ranges::any_of(input.next_rows(), absent)) {
    return MalformedTask();
  }
  const std::span rows = View(input.rows());
  const std::span point = View(batch.point());
  BatchGradient gradient(context);
  internal::Sum sum;
  if (!point.empty()) {
    if (point.size() != context.binding.shape.size()) return MalformedTask();
    if (batch.loss_only()) {
      gradient.ForEachPart(rows, point, [&] { gradient.AddLoss(sum); });
    } else {
      const std::span total = AllocateZeros(sum.mutable_vector(), point.size());
      gradient.ForEachPart(rows, point, [&] { gradient.Compute(batch.factor()).AddTo(total); });
    }
    return sum;
  }
  if (!rows.empty()) {
    gradient.Select(rows);
    if (View(input.weights()).size() != gradient.weights().size()) return MalformedTask();
    std::ranges::copy(input.weights(), gradient.weights().begin());
    const SparseGradient& result = gradient.Compute(batch.factor());
    Assign(sum.mutable_vector(), result.intercept);
    Assign(output.mutable_gradient(), result.values);
  }
  if (!input.next_rows().empty()) {
    Assign(output.mutable_next_columns(), gradient.Select(View(input.next_rows())));
  }
  return sum;
}

}  // namespace talweg
