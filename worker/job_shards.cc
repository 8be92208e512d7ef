#include "worker/job_shards.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <new>
#include <system_error>

#include "common/base/chunks.h"
#include "common/base/memory.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/link/spans.h"
#include "common/link/sum_tree.h"
#include "worker/order_checks.h"
#include "worker/run_task.h"
#include "worker/shards/loader.h"
#include "worker/shards/shard_binder.h"
#include "worker/tasks/tasks.h"

namespace talweg {
namespace {

// Runs `step` for each shard of an order, `at_once` at a time, and returns the first failure.
absl::Status ForEachShard(const internal::Order& order, ThreadPool& pool, int at_once,
                          absl::FunctionRef<absl::Status(int)> step) {
  const int count = order.shards_size();
  if (at_once == 1) {
    for (int i = 0; i < count; ++i) RETURN_IF_ERROR(step(i));
    return absl::OkStatus();
  }
  std::vector<absl::Status> statuses(count);
  std::atomic<int> next = 0;
  pool.ParallelFor(std::min(at_once, count), [&](size_t) {
    for (int i = next++; i < count; i = next++) statuses[i] = step(i);
  });
  for (const absl::Status& status : statuses) RETURN_IF_ERROR(status);
  return absl::OkStatus();
}

std::string VectorsName(PointShape shape) {
  return fmt::format("the vectors of a round on {} weights", shape.size());
}

}  // namespace

JobShards::JobShards(ReportSender& link, const FileSource& files, ThreadPool& pool,
                     std::stop_token stop, WorkerResources& resources)
    : link_(link),
      files_(files),
      pool_(pool),
      stop_(std::move(stop)),
      resources_(resources),
      binding_memory_(resources_.memory(), MemoryUse::kJob),
      row_holder_(resources_.memory(), [this] { return Spill(); }) {}

bool JobShards::IsLight(const Dispatch& dispatch) const {
  constexpr double kLightNumbers = 50'000;
  if (!binding_ || !dispatch.task) return false;
  const internal::Task& task = *dispatch.task;
  if (!task.columns().empty()) return false;  // It may have to copy the rows.
  if (!task.has_batch() && (!task.has_sweep() || task.sweep().has_curvature())) return false;
  const std::unique_lock lock(rows_mutex_, std::try_to_lock);
  if (!lock) return false;
  double numbers = 0;
  for (const internal::ShardInput& input : dispatch.order.shards()) {
    const auto found = shards_.find(input.shard());
    if (found == shards_.end()) return false;
    const Shard& shard = found->second.rows.fitted();
    if (shard.bytes_on_disk() > 0) return false;
    const double rows =
        task.has_batch() ? std::max(input.rows_size(), input.next_rows_size()) : shard.rows();
    numbers += rows * (8 + shard.entries() / (shard.rows() + 1.0)) * binding_->shape.outputs;
    numbers += (task.batch().point_size() + task.sweep().point_size()) / 4.0;
  }
  return numbers < kLightNumbers;
}

std::optional<internal::Report> JobShards::Execute(const Dispatch& dispatch) {
  MemoryLease lease(resources_.memory(), MemoryUse::kTask);
  return Execute(dispatch, lease);
}

std::optional<internal::Report> JobShards::Execute(const Dispatch& dispatch, MemoryLease& lease) {
  const internal::Order& order = dispatch.order;
  if (order.kind() == internal::Order::RELEASE) {
    Release(order);
    return std::nullopt;
  }
  const auto start = std::chrono::steady_clock::now();
  internal::Report report;
  absl::Status status;
  try {
    status = Run(dispatch, lease, report);
  } catch (const std::bad_alloc&) {
    status = absl::ResourceExhaustedError("a worker ran out of memory");
  } catch (const std::system_error& error) {
    // Such as a failing disk, which the other workers do not share.
    status = absl::UnavailableError(error.what());
  } catch (const std::exception& error) {
    status = absl::InternalError(fmt::format("a worker failed: {}", error.what()));
  }
  if (stop_.stop_requested()) return std::nullopt;
  if (!status.ok()) {
    resources_.options().warn(
        fmt::format("job {} failed: {}", Printable(order.job()), Printable(MessageOf(status))));
    report.Clear();
    report.set_error_code(status.raw_code());
    report.set_error(std::string(status.message()));
  }
  report.set_job(order.job());
  report.set_ticket(order.ticket());
  report.set_busy_seconds(
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  return report;
}

absl::Status JobShards::Run(const Dispatch& dispatch, MemoryLease& lease,
                            internal::Report& report) {
  if (!dispatch.task || dispatch.order.kind() != internal::Order::RUN) return MalformedTask();
  RETURN_IF_ERROR(CheckOrder(dispatch.order, *dispatch.task));
  for (const internal::ShardInput& input : dispatch.order.shards()) {
    report.add_outputs()->set_shard(input.shard());
  }
  if (dispatch.task->has_bind() || dispatch.task->has_split() || dispatch.task->has_focus()) {
    const std::scoped_lock lock(rows_mutex_);
    narrowed_.reset();
  }
  if (dispatch.task->has_load()) return Load(dispatch.order, dispatch.task->load(), report);
  if (dispatch.task->has_bind()) return Bind(dispatch.order, dispatch.task->bind(), report);
  if (!Holds(dispatch.order)) return MalformedTask();
  if (dispatch.task->has_split()) return Split(dispatch.order, dispatch.task->split());
  if (dispatch.task->has_focus()) return Focus(dispatch.order, dispatch.task->focus());
  return Compute(dispatch, lease, report);
}

absl::Status JobShards::Load(const internal::Order& order, const internal::Load& load,
                             internal::Report& report) {
  constexpr uint64_t kProgressBytes = 8 << 20;
  Release(order);
  std::vector<uint32_t> numbers;
  for (const internal::ShardInput& input : order.shards()) numbers.push_back(input.shard());
  std::atomic<uint64_t> parsed_bytes = 0;
  std::atomic<uint64_t> cached_bytes = 0;
  std::atomic<uint64_t> unreported = 0;
  const auto on_progress = [&](uint64_t bytes, bool parsed) {
    (parsed ? parsed_bytes : cached_bytes) += bytes;
    unreported += bytes;
    if (unreported < kProgressBytes) return;
    internal::Report progress;
    progress.set_job(order.job());
    progress.set_loaded_bytes(unreported.exchange(0));
    link_.Send(std::move(progress));
  };
  ASSIGN_OR_RETURN(auto loaded, LoadShards(load, order.data(), numbers,
                                           {files_, pool_, resources_, stop_, on_progress}));
  report.set_loaded_bytes(unreported);
  report.set_parsed_bytes(parsed_bytes);
  uint64_t row_bytes = 0;
  const std::scoped_lock lock(rows_mutex_);
  for (internal::ShardOutput& output : *report.mutable_outputs()) {
    LoadedShard& shard = loaded.at(output.shard());
    for (const DraftBlock& draft : shard.parsed.drafts) row_bytes += draft.kept.facts().bytes;
    *output.mutable_summary() = std::move(shard.summary);
    unbound_.insert_or_assign(output.shard(), std::move(shard.parsed));
  }
  resources_.options().info(
      fmt::format("job {} loaded {} of its {} shards: {} parsed, {} from the cache, {} as rows",
                  Printable(order.job()), numbers.size(), load.shards(), SizeText(parsed_bytes),
                  SizeText(cached_bytes), SizeText(row_bytes)));
  return absl::OkStatus();
}

absl::Status JobShards::Bind(const internal::Order& order, const internal::Bind& bind,
                             internal::Report& report) {
  std::vector<BoundShard> bound;
  std::vector<uint64_t> index_bytes;
  uint64_t each = 0;
  {
    const std::scoped_lock lock(rows_mutex_);
    for (const internal::ShardInput& input : order.shards()) {
      const auto found = unbound_.find(input.shard());
      if (found == unbound_.end()) return MalformedTask();
      const ParsedShard& shard = found->second;
      uint64_t rows = 0;
      for (const DraftBlock& draft : shard.drafts) {
        rows += draft.kept.rows();
        each = std::max(each, BytesToRework(draft.kept.facts().bytes) + 4 * shard.slots.count);
      }
      index_bytes.push_back(Shard::IndexBytes(shard.drafts.size(), rows));
      bound.push_back({SplitShard(Shard()), View(bind.keys()).size(), bind.classes_size(),
                       MemoryLease(resources_.memory(), MemoryUse::kJob), shard.cache_pin});
    }
  }
  RETURN_IF_ERROR(SetBinding(bind));
  // Later would be too late: a point is in memory before its task can be looked at.
  RETURN_IF_ERROR(resources_.memory().CheckRoomForTask(OrderFootprint::LeastBytes(binding_->shape),
                                                       VectorsName(binding_->shape)));
  for (size_t i = 0; i < bound.size(); ++i) {
    RETURN_IF_ERROR(bound[i].index.Resize(index_bytes[i], "the index of a shard's rows", stop_));
  }
  MemoryLease lease(resources_.memory(), MemoryUse::kTask);
  ASSIGN_OR_RETURN(
      const OrderWidth width, Reserve(lease, "numbering the features", [&](const OrderWidth& size) {
        return 24 * View(bind.keys()).size() + std::min(size.shards, order.shards_size()) * each;
      }));

  const std::scoped_lock lock(rows_mutex_);
  std::vector<ShardBinder> binders;
  binders.reserve(order.shards_size());
  for (const internal::ShardInput& input : order.shards()) {
    binders.emplace_back(std::move(unbound_.extract(input.shard()).mapped()), bind,
                         order.name_columns());
  }
  const auto for_each = [&](auto step) { return ForEachShard(order, pool_, width.shards, step); };
  RETURN_IF_ERROR(ShardBinder::BindAll(binders, for_each, *resources_.ScratchKeeper(), stop_));
  for (int i = 0; i < order.shards_size(); ++i) {
    if (order.name_columns()) report.add_columns(binders[i].TakeColumns());
    bound[i].rows = SplitShard(binders[i].TakeShard());
    shards_.emplace(order.shards(i).shard(), std::move(bound[i]));
  }
  return absl::OkStatus();
}

absl::Status JobShards::Split(const internal::Order& order, const internal::Split& split) {
  uint64_t each = 0;
  for (const internal::ShardInput& input : order.shards()) {
    BoundShard& shard = shards_.at(input.shard());
    const Shard& rows = shard.rows.fitted();
    const Dealer dealer(split, input.shard(), order.job_shards());
    if (const std::scoped_lock lock(rows_mutex_); shard.rows.is_split() || !dealer.Fits(rows)) {
      return MalformedTask();
    }
    each = std::max(each, BytesToRework(rows.largest_block_bytes()));
    const uint64_t blocks = std::min(rows.blocks().size() * dealer.parts(), rows.rows());
    RETURN_IF_ERROR(shard.index.Resize(Shard::IndexBytes(blocks, rows.rows()),
                                       "the index of a shard's rows", stop_));
  }
  MemoryLease lease(resources_.memory(), MemoryUse::kTask);
  ASSIGN_OR_RETURN(const OrderWidth width,
                   Reserve(lease, "splitting the rows", [&](const OrderWidth& size) {
                     return std::min(size.shards, order.shards_size()) * each;
                   }));

  // The shards come back only if they are whole.
  const std::scoped_lock lock(rows_mutex_);
  std::map<uint32_t, BoundShard> taken;
  for (const internal::ShardInput& input : order.shards()) {
    taken.insert(shards_.extract(input.shard()));
  }
  RETURN_IF_ERROR(ForEachShard(order, pool_, width.shards, [&](int i) {
    const uint32_t shard = order.shards(i).shard();
    return taken.at(shard).rows.Split(Dealer(split, shard, order.job_shards()),
                                      *resources_.ScratchKeeper(), stop_);
  }));
  shards_.merge(taken);
  return absl::OkStatus();
}

absl::Status JobShards::Focus(const internal::Order& order, const internal::Focus& focus) {
  if (focus.has_bind()) RETURN_IF_ERROR(SetBinding(focus.bind()));
  if (!Holds(order)) return MalformedTask();
  const std::scoped_lock lock(rows_mutex_);
  for (const internal::ShardInput& input : order.shards()) {
    shards_.at(input.shard())
        .rows.HoldOut(focus.has_held_out() ? std::optional(focus.held_out()) : std::nullopt);
  }
  return absl::OkStatus();
}

absl::Status JobShards::Compute(const Dispatch& dispatch, MemoryLease& lease,
                                internal::Report& report) {
  const internal::Order& order = dispatch.order;
  const internal::Task& task = *dispatch.task;
  const std::span columns = View(task.columns());
  if (!columns.empty() && columns.back() >= binding_->shape.features) return MalformedTask();
  if (!spare_lists_) spare_lists_.emplace();
  const bool light = IsLight(dispatch);
  OrderWidth width = FullWidth();
  if (!light && resources_.memory().is_limited()) {
    OrderFootprint footprint(order, task, *binding_);
    for (const internal::ShardInput& input : order.shards()) {
      footprint.AddShard(input, RowsFor(task, input.shard()));
    }
    const std::string what = VectorsName(binding_->shape);
    ASSIGN_OR_RETURN(
        width, Reserve(lease, what, [&](const OrderWidth& size) { return footprint.Bytes(size); }));
  }

  const std::scoped_lock lock(rows_mutex_);
  ThreadPool& lanes_pool = width.shares_lanes ? pool_ : one_thread_;
  if (narrowed_ && !narrowed_->IsFor(columns)) narrowed_.reset();
  if (!narrowed_ && !columns.empty()) {
    narrowed_.emplace(*binding_, columns, resources_.ScratchKeeper());
  }
  const Binding& binding = columns.empty() ? *binding_ : narrowed_->binding();
  SumTree tree(order.job_shards(), &lanes_pool);
  RETURN_IF_ERROR(ForEachShard(order, pool_, light ? 1 : width.shards, [&](int i) {
    const internal::ShardInput& input = order.shards(i);
    const Shard* rows = &RowsFor(task, input.shard());
    if (!columns.empty()) {
      ASSIGN_OR_RETURN(rows, narrowed_->Of(input.shard(), *rows, stop_));
    }
    const TaskContext context{*rows, input.shard(), binding, lanes_pool, stop_};
    ASSIGN_OR_RETURN(internal::Sum sum,
                     RunTask(task, input, context, order.job_shards(), *report.mutable_outputs(i)));
    return tree.Add(0, input.shard(), std::move(sum));
  }));
  tree.TakePartials(report);
  // The losses' clamps would turn such a point into sums that look sound. 0 x is 0 or NaN.
  const std::span point = View(task.sweep().point());
  if (!std::isfinite(
          SumTerms(lanes_pool, 0, point.size(), [=](size_t i) { return 0 * point[i]; }))) {
    for (internal::Partial& partial : *report.mutable_partials())
      partial.mutable_sum()->set_loss(NAN);
  }
  return absl::OkStatus();
}

void JobShards::Release(const internal::Order& order) {
  const std::scoped_lock lock(rows_mutex_);
  narrowed_.reset();
  for (const internal::ShardInput& input : order.shards()) {
    unbound_.erase(input.shard());
    shards_.erase(input.shard());
  }
}

absl::Status JobShards::SetBinding(const internal::Bind& bind) {
  const uint64_t outputs = OutputsFor(bind.classes_size());
  const uint64_t numbers = outputs * (bind.lower_size() + bind.upper_size() + bind.units_size());
  RETURN_IF_ERROR(binding_memory_.Resize(numbers * sizeof(double), "the weights' bounds", stop_));
  binding_.emplace(bind);
  classes_ = bind.classes_size();
  return absl::OkStatus();
}

bool JobShards::Holds(const internal::Order& order) const {
  return binding_ && std::ranges::all_of(order.shards(), [&](const internal::ShardInput& input) {
           const auto found = shards_.find(input.shard());
           return found != shards_.end() && found->second.features == binding_->shape.features &&
                  found->second.classes == classes_;
         });
}

const Shard& JobShards::RowsFor(const internal::Task& task, uint32_t shard) const {
  const SplitShard& rows = shards_.at(shard).rows;
  return task.has_score() ? rows.held_out() : rows.fitted();
}

absl::StatusOr<OrderWidth> JobShards::Reserve(
    MemoryLease& lease, std::string_view what,
    absl::FunctionRef<uint64_t(const OrderWidth&)> bytes) {
  const uint64_t room = resources_.memory().RoomForTasks();
  OrderWidth width = FullWidth();
  while ((width.shards > 1 || width.shares_lanes) && bytes(width) > room) {
    if (!std::exchange(width.shares_lanes, false)) width.shards /= 2;
  }
  RETURN_IF_ERROR(lease.Resize(bytes(width), what, stop_));
  return width;
}

absl::Status JobShards::Spill() {
  const std::scoped_lock lock(rows_mutex_);
  narrowed_.reset();
  const std::shared_ptr keeper = resources_.ScratchKeeper();
  for (auto& [number, shard] : unbound_) {
    for (DraftBlock& draft : shard.drafts) RETURN_IF_ERROR(keeper->Spill(draft.kept));
  }
  for (auto& [number, shard] : shards_) RETURN_IF_ERROR(shard.rows.Spill(*keeper));
  return absl::OkStatus();
}

}  // namespace talweg
