#include "worker/job_shards.h"

#include <atomic>
#include <new>

#include "common/base/status.h"
#include "common/link/sum_tree.h"
#include "worker/tasks/held_out.h"
#include "worker/tasks/tasks.h"

namespace talweg {
namespace {

absl::StatusOr<internal::Sum> RunTask(const internal::Task& task, const internal::ShardInput& input,
                                      const TaskContext& context, uint32_t shards,
                                      internal::ShardOutput& output) {
  switch (task.kind_case()) {
    case internal::Task::kSurvey:
      return RunSurvey(task.survey(), context);
    case internal::Task::kSweep:
      return RunSweep(task.sweep(), input, context, output);
    case internal::Task::kBatch:
      return RunBatch(task.batch(), input, context, output);
    case internal::Task::kLocalSteps:
      return RunLocalSteps(task.local_steps(), context);
    case internal::Task::kCensus:
      return RunCensus(context, output);
    case internal::Task::kCountSplit:
      return RunCountSplit(task.count_split(), shards, context);
    case internal::Task::kDescribe:
      return RunDescribe(context, output);
    case internal::Task::kScore:
      return RunScore(task.score(), context, output);
    default:
      return MalformedTask();
  }
}

// Runs `step` for each shard of an order, and returns the first failure.
absl::Status ForEachShard(const internal::Order& order, ThreadPool* pool,
                          absl::FunctionRef<absl::Status(int)> step) {
  if (pool == nullptr) {
    for (int i = 0; i < order.shards_size(); ++i) RETURN_IF_ERROR(step(i));
    return absl::OkStatus();
  }
  std::vector<absl::Status> statuses(order.shards_size());
  pool->ParallelFor(statuses.size(), [&](size_t i) { statuses[i] = step(static_cast<int>(i)); });
  for (const absl::Status& status : statuses) RETURN_IF_ERROR(status);
  return absl::OkStatus();
}

}  // namespace

bool JobShards::IsLight(const Dispatch& dispatch) const {
  constexpr double kLightNumbers = 50'000;
  if (!binding_ || !dispatch.task) return false;
  const internal::Task& task = *dispatch.task;
  if (!task.has_batch() && (!task.has_sweep() || task.sweep().has_curvature())) return false;
  double numbers = 0;
  for (const internal::ShardInput& input : dispatch.order.shards()) {
    const auto found = shards_.find(input.shard());
    if (found == shards_.end()) return false;
    const Shard& shard = found->second.fitted();
    const double rows = task.has_batch() ? input.rows_size() : shard.rows();
    numbers += rows * (8 + shard.entries() / (shard.rows() + 1.0)) * binding_->shape.outputs;
    numbers += (task.batch().point_size() + task.sweep().point_size()) / 4.0;
  }
  return numbers < kLightNumbers;
}

std::optional<internal::Report> JobShards::Execute(const Dispatch& dispatch) {
  const internal::Order& order = dispatch.order;
  if (order.kind() == internal::Order::RELEASE) {
    for (const internal::ShardInput& input : order.shards()) {
      unbound_.erase(input.shard());
      shards_.erase(input.shard());
    }
    return std::nullopt;
  }
  internal::Report report;
  absl::Status status;
  try {
    status = Run(dispatch, report);
  } catch (const std::bad_alloc&) {
    status = absl::ResourceExhaustedError("a worker ran out of memory");
  }
  if (stop_.stop_requested() || (status.ok() && order.round() == 0)) return std::nullopt;
  if (!status.ok()) {
    report.Clear();
    report.set_error_code(status.raw_code());
    report.set_error(std::string(status.message()));
  }
  report.set_job(order.job());
  report.set_round(order.round());
  return report;
}

absl::Status JobShards::Run(const Dispatch& dispatch, internal::Report& report) {
  if (!dispatch.task) return MalformedTask();
  for (const internal::ShardInput& input : dispatch.order.shards()) {
    report.add_outputs()->set_shard(input.shard());
  }
  if (dispatch.task->has_load()) return Load(dispatch.order, dispatch.task->load(), report);
  if (dispatch.task->has_bind()) return Bind(dispatch.order, dispatch.task->bind());
  if (dispatch.task->has_split()) return Split(dispatch.order, dispatch.task->split());
  if (dispatch.task->has_focus()) return Focus(dispatch.order, dispatch.task->focus());
  return Compute(dispatch, report);
}

absl::Status JobShards::Load(const internal::Order& order, const internal::Load& load,
                             internal::Report& report) {
  constexpr uint64_t kProgressBytes = 8 << 20;
  std::vector<uint32_t> numbers;
  for (const internal::ShardInput& input : order.shards()) {
    numbers.push_back(input.shard());
    unbound_.erase(input.shard());
    shards_.erase(input.shard());
  }
  std::atomic<uint64_t> unreported = 0;
  const auto on_progress = [&](uint64_t bytes) {
    if (order.round() == 0) return;
    unreported += bytes;
    if (unreported < kProgressBytes) return;
    internal::Report progress;
    progress.set_job(order.job());
    progress.set_loaded_bytes(unreported.exchange(0));
    link_.Send(std::move(progress));
  };
  ASSIGN_OR_RETURN(auto loaded, LoadShards(load, numbers, {files_, pool_, stop_, on_progress}));
  for (internal::ShardOutput& output : *report.mutable_outputs()) {
    LoadedShard& shard = loaded.at(output.shard());
    *output.mutable_summary() = std::move(shard.summary);
    unbound_[output.shard()] = std::move(shard.builder);
  }
  return absl::OkStatus();
}

absl::Status JobShards::Bind(const internal::Order& order, const internal::Bind& bind) {
  binding_.emplace(bind);
  std::vector<std::optional<Shard>> bound(order.shards_size());
  RETURN_IF_ERROR(ForEachShard(order, &pool_, [&](int i) {
    const auto found = unbound_.find(order.shards(i).shard());
    if (found == unbound_.end()) return MalformedTask();
    const std::unique_ptr builder = std::move(found->second);
    ASSIGN_OR_RETURN(bound[i], std::move(*builder).Finish(bind));
    return absl::OkStatus();
  }));
  for (int i = 0; i < order.shards_size(); ++i) {
    unbound_.erase(order.shards(i).shard());
    shards_.insert_or_assign(order.shards(i).shard(), SplitShard(*std::move(bound[i])));
  }
  return absl::OkStatus();
}

absl::Status JobShards::Split(const internal::Order& order, const internal::Split& split) {
  return ForEachShard(order, &pool_, [&](int i) {
    const auto found = shards_.find(order.shards(i).shard());
    if (found == shards_.end()) return MalformedTask();
    const Dealer dealer(split, found->first, order.job_shards());
    if (!dealer.Fits(found->second.fitted())) return MalformedTask();
    found->second.Split(dealer);
    return absl::OkStatus();
  });
}

absl::Status JobShards::Focus(const internal::Order& order, const internal::Focus& focus) {
  if (focus.has_bind()) binding_.emplace(focus.bind());
  return ForEachShard(order, nullptr, [&](int i) {
    const auto found = shards_.find(order.shards(i).shard());
    if (found == shards_.end()) return MalformedTask();
    found->second.HoldOut(focus.has_held_out() ? std::optional(focus.held_out()) : std::nullopt);
    return absl::OkStatus();
  });
}

absl::Status JobShards::Compute(const Dispatch& dispatch, internal::Report& report) {
  const internal::Order& order = dispatch.order;
  SumTree tree(order.job_shards());
  RETURN_IF_ERROR(ForEachShard(order, IsLight(dispatch) ? nullptr : &pool_, [&](int i) {
    const internal::ShardInput& input = order.shards(i);
    const auto found = shards_.find(input.shard());
    if (found == shards_.end() || !binding_) return MalformedTask();
    const Shard& rows =
        dispatch.task->has_score() ? found->second.held_out() : found->second.fitted();
    const TaskContext context{rows, input.shard(), *binding_, pool_, stop_};
    ASSIGN_OR_RETURN(internal::Sum sum, RunTask(*dispatch.task, input, context, order.job_shards(),
                                                *report.mutable_outputs(i)));
    return tree.Add(0, input.shard(), std::move(sum));
  }));
  tree.TakePartials(report);
  return absl::OkStatus();
}

}  // namespace talweg
