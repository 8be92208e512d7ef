#include "server/methods/objective.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "common/base/chunks.h"
#include "common/base/status.h"

namespace talweg {

absl::StatusOr<RoundResult> RunAnchored(const MethodContext& context, internal::Task task,
                                        const Slopes& anchors) {
  Rounds& rounds = context.rounds;
  std::vector inputs = rounds.AllShards();
  context.pool.ParallelFor(anchors ? inputs.size() : 0, [&](size_t shard) {
    *inputs[shard].mutable_anchors() = (*anchors)[shard].slopes();
    if (task.has_ascent() && (*anchors)[shard].has_rests()) {
      *inputs[shard].mutable_rests() = (*anchors)[shard].rests();
    }
  });
  rounds.Start(std::make_shared<const internal::Task>(std::move(task)), std::move(inputs));
  return rounds.Finish();
}

void Objective::Unshift(std::span<double> point) const {
  frame_.MoveIntercepts(-1, context_.binding.shape.outputs, point, point);
}

absl::StatusOr<Evaluation> Objective::Evaluate(std::span<const double> point,
                                               const Smoothing& smoothing,
                                               internal::Sweep request) const {
  const Binding& binding = context_.binding;
  const bool has_gradient = !request.skip_gradient();
  const bool has_slopes = request.return_slopes();
  Evaluation at{.smoothing = smoothing, .balanced = !request.scales().empty()};
  request.set_smoothing(smoothing.width);
  const std::span sent = Allocate(request.mutable_point(), point.size());
  std::copy_n(point.begin(), binding.shape.outputs, sent.begin());
  const double penalty =
      SumChunks(context_.pool, binding.shape.outputs, point.size(), [&](Chunk c) {
        std::ranges::copy(c.Of(point), c.Of(sent).begin());
        return binding.regularizer.Penalty(c.Of(point), c.begin - binding.shape.outputs);
      });
  Unshift(sent);
  internal::Task task;
  *task.mutable_sweep() = std::move(request);
  ASSIGN_OR_RETURN(RoundResult result, RunAnchored(context_, std::move(task), smoothing.anchors));
  for (internal::ShardOutput& output : result.outputs) {
    std::ranges::move(*output.mutable_sketches(), std::back_inserter(at.sketches));
  }
  if (has_slopes) at.slopes = std::make_shared<Slopes::element_type>(std::move(result.outputs));

  at.sum = std::move(result.sum);
  const double weight = at.sum.weight();
  at.loss = std::max(at.sum.loss() / weight, 0.0);
  at.value = at.loss + penalty;
  at.smoothed_value = at.sum.smoothed_loss() / weight + penalty;
  at.slack = std::max(at.sum.slack() / weight, 0.0);
  at.slope_size = std::sqrt(at.sum.squared_slopes() / weight / binding.shape.outputs);
  const double slopes = has_gradient ? FinishGradient(point, at.sum) : 0;
  if (!std::isfinite(at.value + at.slope_size + slopes)) at.value = at.smoothed_value = INFINITY;
  return at;
}

std::vector<double> Objective::LossGradient(std::span<const double> point,
                                            const Evaluation& at) const {
  const Binding& binding = context_.binding;
  std::vector<double> gradient(at.gradient().begin(), at.gradient().end());
  if (binding.regularizer.l2() == 0) return gradient;
  const Penalties penalties = binding.regularizer.penalties();
  for (size_t i = binding.shape.outputs; i < point.size(); ++i)
    gradient[i] -= penalties.l2(i - binding.shape.outputs) * point[i];
  return gradient;
}

double Objective::FinishGradient(std::span<const double> point, internal::Sum& sum) const {
  const PointShape shape = context_.binding.shape;
  const std::span gradient = Edit(sum.mutable_vector());
  ForChunks(context_.pool, 0, frame_.shifts.size(), [&](Chunk chunk) {
    for (size_t k = 0; k < shape.outputs; ++k) {
      const double of_intercept = gradient[k];
      for (size_t j = chunk.begin; j < chunk.end; ++j) {
        double& slope = gradient[(j + 1) * shape.outputs + k];
        slope = frame_.spreads[j] == 0 ? 0 : slope - frame_.shifts[j] * of_intercept;
      }
    }
  });
  const double share = 1 / sum.weight();
  const Penalties penalties = context_.binding.regularizer.penalties();
  for (size_t k = 0; k < shape.outputs; ++k) gradient[k] *= shape.intercept ? share : 0;
  const double intercepts = SumOver({0, shape.outputs}, [=](size_t k) { return gradient[k]; });
  return intercepts + SumTerms(context_.pool, shape.outputs, point.size(), [=](size_t i) {
           return gradient[i] = share * gradient[i] + penalties.l2(i - shape.outputs) * point[i];
         });
}

}  // namespace talweg
