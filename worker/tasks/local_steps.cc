#include "common/link/spans.h"
#include "common/math/row_sampler.h"
#include "worker/tasks/batch_gradient.h"
#include "worker/tasks/tasks.h"

namespace talweg {

absl::StatusOr<internal::Sum> RunLocalSteps(const internal::LocalSteps& steps,
                                            const TaskContext& context) {
  const Shard& shard = context.shard;
  const PointShape shape = context.binding.shape;
  internal::Sum sum;
  if (shard.rows() == 0) return sum;
  const std::unique_ptr descent = MakeDescent(steps.method(), context.binding.regularizer, shape);
  if (!steps.state().empty()) {
    if (View(steps.state()).size() != descent->state_size()) return MalformedTask();
    descent->Restore(View(steps.state()));
  }

  const RowSampler sampler(steps.method(), shard.rows(),
                           Random(steps.seed(), context.shard_number).Next());
  BatchGradient gradient(context);
  std::vector<uint32_t> rows;
  std::vector<double> point;
  std::vector<double> total;
  const uint64_t last = steps.steps_taken() + steps.steps();
  for (uint64_t t = steps.steps_taken() + 1; t <= last && !context.stop.stop_requested(); ++t) {
    rows.clear();
    sampler.ForEach(t, [&](uint64_t row) { rows.push_back(row); });
    const double factor = shard.rows() / shard.weight() / std::max<size_t>(rows.size(), 1);
    // A list of the batch's entries is best unless it would dwarf both the cache and the point.
    const double entries = static_cast<double>(rows.size()) * shard.entries() / shard.rows();
    if (entries <= std::max(1e5 / shape.outputs, 1.0 * shape.features)) {
      const std::span columns = gradient.Select(rows);
      descent->Lookup(columns, gradient.weights());
      descent->Step(t, gradient.Compute(factor));
      continue;
    }
    point.resize(shape.size());
    descent->Current(point);
    total.assign(shape.size(), 0);
    gradient.ForEachPart(rows, point, [&] { gradient.Compute(factor).AddTo(total); });
    descent->Step(t, total);
  }
  descent->Save(shard.weight() / steps.total_weight(),
                Allocate(sum.mutable_vector(), descent->state_size()));
  return sum;
}

}  // namespace talweg
