#include "server/methods/classical/step_trial.h"

#include <algorithm>
#include <cmath>

#include "common/base/status.h"
#include "common/link/spans.h"

namespace talweg {
namespace {

constexpr double kRatio = 3;  // Between two sizes that are tried.
constexpr int kMostMoves = 40;
constexpr uint64_t kLargestBatch = 1024;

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

StepTrial::StepTrial(const Plan& plan, const MethodContext& context)
    : context_(context), options_(plan.options), factor_(kRatio) {
  const internal::ShardSummary& totals = context.data.totals;
  const double job_rows = plan.steps * RowsPerStep(plan.options, context.data);
  options_.clear_local_steps();
  options_.clear_one_pass();
  const uint64_t batch = options_.batch_all() ? totals.rows() : options_.batch_rows();
  if (batch > kLargestBatch) options_.set_batch_rows(kLargestBatch);
  // All runs together should cost a tenth of the job.
  const double affordable = job_rows / 60 / std::min(batch, kLargestBatch);
  steps_ = std::min<uint64_t>(plan.steps, std::clamp(affordable, 8.0, 256.0));
  sample_.set_batch_rows(std::clamp(job_rows / 100, 512.0, 4096.0));
  if (sample_.batch_rows() >= totals.rows()) sample_.set_batch_all(true);

  const v1::Method::Kind kind = plan.options.kind();
  const bool adaptive =
      kind == v1::Method::ADAGRAD || kind == v1::Method::RMSPROP || kind == v1::Method::ADAM;
  const double mean_square = std::max(
      totals.squared_norms() / totals.weight() + (context.binding.shape.intercept ? 1 : 0), 1e-200);
  limit_ = adaptive ? INFINITY : SafeLimit(plan, context);
  best_ = std::min(adaptive ? 0.1 / std::sqrt(mean_square) : 4 / mean_square, limit_);

  // A longer run gathers more noise, unless its steps shrink or its shards are averaged.
  const bool shrinks =
      plan.options.schedule() != v1::Method::CONSTANT || kind == v1::Method::ADAGRAD;
  const double share = static_cast<double>(steps_) / plan.steps;
  discount_ = shrinks || plan.is_local() ? 1 : std::clamp(std::pow(share, 0.25), 0.1, 1.0);
}

absl::Status StepTrial::Step() {
  if (!stepper_) BeginRun();
  RETURN_IF_ERROR(stepper_->Advance(steps_));
  if (stepper_->taken() < steps_) return absl::OkStatus();
  ASSIGN_OR_RETURN(const double score, ScoreRun());
  stepper_.reset();
  descent_.reset();
  Walk(score);
  return absl::OkStatus();
}

absl::StatusOr<double> StepTrial::Finish() {
  while (stepper_ && stepper_->taken() < stepper_->started())
    RETURN_IF_ERROR(stepper_->Advance(stepper_->started()));
  return best_ * discount_;
}

void StepTrial::BeginRun() {
  options_.set_step_size(best_score_ ? best_ * factor_ : best_);
  descent_ = MakeDescent(options_, context_.binding.regularizer, context_.binding.shape);
  stepper_.emplace(options_, context_, *descent_, unshared_);
}

// F on the sample. Every size gets the same batches and sample.
absl::StatusOr<double> StepTrial::ScoreRun() {
  const Binding& binding = context_.binding;
  auto task = std::make_shared<internal::Task>();
  task->mutable_batch()->set_loss_only(true);
  const std::span point = Allocate(task->mutable_batch()->mutable_point(), binding.shape.size());
  descent_->Current(point);
  const double penalty = binding.regularizer.Penalty(point.subspan(binding.shape.outputs));
  context_.rounds.Start(task, Batches(sample_, context_.data, ~context_.seed).Inputs(1));
  ASSIGN_OR_RETURN(const RoundResult result, context_.rounds.Finish());
  const double value = result.sum.loss() / result.sum.weight() + penalty;
  return std::isfinite(value) ? value : INFINITY;
}

void StepTrial::Walk(double score) {
  const auto turn = [this] {
    done_ = moves_ > 0 || factor_ < 1;
    factor_ = 1 / kRatio;
  };
  if (!best_score_) {
    best_score_ = score;
  } else if (score < *best_score_ || (factor_ < 1 && std::isinf(score))) {
    best_ *= factor_;
    best_score_ = score;
    ++moves_;
  } else {
    turn();
  }
  while (!done_ && !(moves_ < kMostMoves && best_ * factor_ <= limit_)) turn();
}

}  // namespace talweg
