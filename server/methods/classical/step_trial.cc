#include "server/methods/classical/step_trial.h"

#include <algorithm>
#include <cmath>

#include "common/base/status.h"
#include "common/link/spans.h"
#include "server/methods/classical/stepper.h"

namespace talweg {
namespace {

constexpr double kRatio = 3;  // Between two sizes that are tried.

class Trial {
 public:
  Trial(const Plan& plan, const MethodContext& context)
      : context_(context), options_(plan.options) {
    const double job_rows = plan.steps * RowsPerStep(plan.options, context.data);
    options_.clear_local_steps();
    options_.clear_one_pass();
    const uint64_t batch =
        options_.batch_all() ? context.data.totals.rows() : options_.batch_rows();
    if (batch > kLargestBatch) options_.set_batch_rows(kLargestBatch);
    // All trials together should cost a tenth of the job.
    const double affordable = job_rows / 60 / std::min(batch, kLargestBatch);
    steps_ = std::min<uint64_t>(plan.steps, std::clamp(affordable, 8.0, 256.0));
    sample_.set_batch_rows(std::clamp(job_rows / 100, 512.0, 4096.0));
    if (sample_.batch_rows() >= context.data.totals.rows()) sample_.set_batch_all(true);
  }

  uint64_t steps() const { return steps_; }

  // F on the sample, after the trial's steps. Every size gets the same batches and sample.
  absl::StatusOr<double> Score(double step_size) {
    const Binding& binding = context_.binding;
    options_.set_step_size(step_size);
    const std::unique_ptr descent = MakeDescent(options_, binding.regularizer, binding.shape);
    std::mutex unshared;
    Stepper stepper(options_, context_, *descent, unshared);
    while (stepper.taken() < steps_) RETURN_IF_ERROR(stepper.Advance(steps_));

    auto task = std::make_shared<internal::Task>();
    task->mutable_batch()->set_loss_only(true);
    const std::span point = Allocate(task->mutable_batch()->mutable_point(), binding.shape.size());
    descent->Current(point);
    const double penalty = binding.regularizer.Penalty(point.subspan(binding.shape.outputs));
    context_.rounds.Start(task, Batches(sample_, context_.data, ~context_.seed).Inputs(1));
    ASSIGN_OR_RETURN(const RoundResult result, context_.rounds.Finish());
    const double value = result.sum.loss() / result.sum.weight() + penalty;
    return std::isfinite(value) ? value : INFINITY;
  }

 private:
  static constexpr uint64_t kLargestBatch = 1024;

  MethodContext context_;
  v1::Method options_;
  v1::Method sample_;
  uint64_t steps_;
};

// The largest step that a rare long or heavy row cannot blow up, which no sample would show.
double SafeLimit(const Plan& plan, const MethodContext& context) {
  const Binding& binding = context.binding;
  const double l2 = binding.regularizer.l2();
  if (std::isfinite(binding.loss->MaxSlope(INFINITY))) return 1 / l2;
  const internal::ShardSummary& totals = context.data.totals;
  const double heaviest = (totals.greatest_weighted_norm() * totals.greatest_norm() +
                           (binding.shape.intercept ? totals.greatest_weight() : 0)) *
                          totals.rows() / totals.weight();
  const double batch = plan.options.batch_all() ? totals.rows() : plan.options.batch_rows();
  return 1 / (heaviest / batch + l2);
}

}  // namespace

absl::StatusOr<double> TryStepSizes(const Plan& plan, const MethodContext& context) {
  const internal::ShardSummary& totals = context.data.totals;
  const v1::Method::Kind kind = plan.options.kind();
  const bool adaptive =
      kind == v1::Method::ADAGRAD || kind == v1::Method::RMSPROP || kind == v1::Method::ADAM;
  const double mean_square = std::max(
      totals.squared_norms() / totals.weight() + (context.binding.shape.intercept ? 1 : 0), 1e-200);
  const double limit = adaptive ? INFINITY : SafeLimit(plan, context);
  double best = std::min(adaptive ? 0.1 / std::sqrt(mean_square) : 4 / mean_square, limit);

  // Walks up while that helps, or else down.
  Trial trial(plan, context);
  ASSIGN_OR_RETURN(double best_score, trial.Score(best));
  for (const double factor : {kRatio, 1 / kRatio}) {
    int moves = 0;
    for (; moves < 40 && best * factor <= limit; ++moves) {
      ASSIGN_OR_RETURN(const double score, trial.Score(best * factor));
      if (score >= best_score && !(factor < 1 && std::isinf(score))) break;
      best *= factor;
      best_score = score;
    }
    if (moves > 0) break;
  }
  // A longer run gathers more noise, unless its steps shrink or its shards are averaged.
  const bool shrinks =
      plan.options.schedule() != v1::Method::CONSTANT || kind == v1::Method::ADAGRAD;
  if (shrinks || plan.is_local()) return best;
  return best *
         std::clamp(std::pow(static_cast<double>(trial.steps()) / plan.steps, 0.25), 0.1, 1.0);
}

}  // namespace talweg
