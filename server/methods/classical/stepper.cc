#include "server/methods/classical/stepper.h"

#include <utility>

#include "common/base/status.h"
#include "common/link/spans.h"
#include "server/methods/classical/plan.h"

namespace talweg {

Stepper::Stepper(const v1::Method& options, const MethodContext& context, Descent& descent,
                 std::mutex& mutex)
    : options_(options),
      context_(context),
      descent_(descent),
      mutex_(mutex),
      batches_(options, context.data, context.seed),
      window_(options.staleness() + 1),
      sparse_(SparseEntries(options, context.data, context.binding.shape).has_value()) {
  if (!context.start.empty()) descent.StartAt(FirstIterate(context));
}

absl::Status Stepper::Advance(uint64_t until) {
  if (options_.local_steps() > 1) return AdvanceLocally(until);
  if (std::exchange(must_resend_, false)) {
    for (const Round& round : in_flight_) context_.rounds.Start(round.task, round.inputs);
  }
  if (sparse_ && started_ == 0) RETURN_IF_ERROR(NameFirstColumns());
  while (started_ < std::min(taken_ + window_, until)) {
    sparse_ ? StartSparse(++started_) : StartDense(++started_);
  }
  return sparse_ ? FinishSparse() : FinishDense();
}

void Stepper::StartRound(Round round) {
  if (window_ > 1) in_flight_.push_back(round);
  context_.rounds.Start(std::move(round.task), std::move(round.inputs));
}

absl::StatusOr<RoundResult> Stepper::FinishRound() {
  if (window_ > 1) in_flight_.pop_front();
  return context_.rounds.Finish();
}

absl::Status Stepper::AdvanceLocally(uint64_t until) {
  internal::Task task;
  internal::LocalSteps& local = *task.mutable_local_steps();
  const uint64_t steps = std::min<uint64_t>(options_.local_steps(), until - taken_);
  *local.mutable_method() = options_;
  if (taken_ > 0 || !context_.start.empty())
    descent_.Save(1, Allocate(local.mutable_state(), descent_.state_size()));
  local.set_steps_taken(taken_);
  local.set_steps(steps);
  local.set_seed(context_.seed);
  local.set_total_weight(context_.data.totals.weight());
  ASSIGN_OR_RETURN(const RoundResult result, context_.rounds.Run(std::move(task)));
  if (View(result.sum.vector()).size() != descent_.state_size()) {
    return absl::InternalError("the workers sent a state of the wrong length");
  }
  const std::scoped_lock lock(mutex_);
  descent_.Restore(View(result.sum.vector()));
  started_ = taken_ += steps;
  return absl::OkStatus();
}

// Rows are drawn uniformly, so a row's gradient counts N c / sum(c) times.
std::shared_ptr<internal::Task> Stepper::BatchTask(uint64_t step) const {
  const internal::ShardSummary& totals = context_.data.totals;
  auto task = std::make_shared<internal::Task>();
  task->mutable_batch()->set_factor(totals.rows() / totals.weight() / batches_.Count(step));
  return task;
}

void Stepper::StartDense(uint64_t step) {
  const size_t size = context_.binding.shape.size();
  if (options_.batch_all()) {
    auto task = std::make_shared<internal::Task>();
    descent_.Current(Allocate(task->mutable_sweep()->mutable_point(), size));
    StartRound({std::move(task), context_.rounds.AllShards()});
    return;
  }
  std::shared_ptr task = BatchTask(step);
  descent_.Current(Allocate(task->mutable_batch()->mutable_point(), size));
  StartRound({std::move(task), batches_.Inputs(step)});
}

absl::Status Stepper::FinishDense() {
  ASSIGN_OR_RETURN(RoundResult result, FinishRound());
  const std::span gradient = Edit(result.sum.mutable_vector());
  if (options_.batch_all()) {
    for (double& slope : gradient) slope /= context_.data.totals.weight();
  }
  const std::scoped_lock lock(mutex_);
  descent_.Step(++taken_, gradient);
  return absl::OkStatus();
}

absl::Status Stepper::NameFirstColumns() {
  for (uint64_t step = 1; step <= window_; ++step) {
    context_.rounds.Start(BatchTask(1), batches_.Inputs(0, step));
  }
  for (uint64_t step = 1; step <= window_; ++step) {
    ASSIGN_OR_RETURN(RoundResult result, context_.rounds.Finish());
    columns_.push_back(std::move(result.outputs));
  }
  return absl::OkStatus();
}

void Stepper::StartSparse(uint64_t step) {
  std::vector inputs = batches_.Inputs(step, step + window_);
  auto named = columns_[step - taken_ - 1].begin();
  for (internal::ShardInput& input : inputs) {
    if (input.rows().empty()) continue;
    while (named->shard() != input.shard()) ++named;
    const std::span columns = View(named->next_columns());
    const size_t size = (columns.size() + 1) * context_.binding.shape.outputs;
    descent_.Lookup(columns, Allocate(input.mutable_weights(), size));
  }
  StartRound({BatchTask(step), std::move(inputs)});
}

absl::Status Stepper::FinishSparse() {
  ASSIGN_OR_RETURN(RoundResult result, FinishRound());
  gradient_.intercept.assign(result.sum.vector().begin(), result.sum.vector().end());
  gradient_.columns.clear();
  gradient_.values.clear();
  const auto append = [](auto& to, const auto& from) {
    to.insert(to.end(), from.begin(), from.end());
  };
  for (const auto& named : columns_.front()) append(gradient_.columns, View(named.next_columns()));
  for (const auto& output : result.outputs) append(gradient_.values, View(output.gradient()));
  columns_.pop_front();
  columns_.push_back(std::move(result.outputs));
  const std::scoped_lock lock(mutex_);
  descent_.Step(++taken_, gradient_);
  return absl::OkStatus();
}

}  // namespace talweg
