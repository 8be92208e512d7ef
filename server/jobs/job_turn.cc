#include "server/jobs/job_turn.h"

#include <utility>

#include "absl/cleanup/cleanup.h"
#include "common/base/spare_lists.h"
#include "common/base/status.h"
#include "common/link/spans.h"
#include "server/jobs/job_store.h"
#include "server/loading/load_data.h"
#include "server/loading/on_workers/worker_files.h"
#include "server/loading/settle_problem.h"
#include "server/loading/shard_sizes.h"
#include "server/selection/initial_point.h"

namespace talweg {
namespace {

using State = v1::JobStatus;

// float32 saves a third of the memory and its traffic, which matters only for large data.
bool MayRound(const v1::JobSpec& spec, uint64_t bytes) {
  return bytes > (uint64_t{32} << 20) &&
         (!spec.method().has_tolerance() || spec.method().tolerance() >= 1e-6);
}

double ValidationRatio(const JobInputs& inputs, const internal::DataLayout& layout) {
  double bytes = 0;
  for (const NamedFile& input : inputs.validation) bytes += input.file->size();
  return bytes / (TotalBytes(layout) + 1.0);
}

}  // namespace

JobTurn::JobTurn(const Context& context, JobInputs inputs, std::stop_token stop)
    : context_(context),
      spec_(context.record.spec()),
      layout_(*context.record.mutable_layout()),
      board_(context.board),
      inputs_(std::move(inputs)),
      stop_(std::move(stop)),
      checkpoints_(context.job, context.board, context.tools.options) {}

absl::StatusOr<bool> JobTurn::Run() {
  RETURN_IF_ERROR(OpenFiles());
  End end = End::kBadCheckpoint;
  while (end == End::kBadCheckpoint) {
    ASSIGN_OR_RETURN(const std::optional checkpoint, checkpoints_.Latest(stop_));
    Rewind(checkpoint);
    const bool may_round =
        checkpoint ? checkpoint->header.rounded() : MayRound(spec_, TotalBytes(layout_));
    ASSIGN_OR_RETURN(end, Attempt(may_round, checkpoint));
  }
  if (end == End::kNeedsExactValues) {
    ASSIGN_OR_RETURN(end, Attempt(false, std::nullopt));
  }
  return end == End::kSolved;
}

absl::Status JobTurn::OpenFiles() {
  const JobTools& tools = context_.tools;
  const std::vector<std::string> paths = WorkerPaths(spec_);
  if (paths.empty()) {
    files_ = std::make_unique<DirectAccess>(tools.files, tools.pool);
    return absl::OkStatus();
  }
  auto files = std::make_unique<WorkerFiles>(tools.scheduler, board_.counters(), stop_);
  if (layout_.files().empty()) {
    ASSIGN_OR_RETURN(*context_.record.mutable_layout(), files->Locate(paths, spec_.data()));
    // Without it a restart looks for the files again, and trusts a checkpoint only if they match.
    JobStore* store = tools.options.store;
    if (const absl::Status stored =
            store ? store->Revise(context_.job, context_.record) : absl::OkStatus();
        !stored.ok()) {
      tools.options.warn(fmt::format("job {}: {}", context_.job, MessageOf(stored)));
    }
  }
  const uint32_t shards = spec_.shards() > 0 ? spec_.shards() : ShardPlan::DefaultShards(layout_);
  board_.Edit([&](v1::JobStatus& status) { status.set_shards(shards); });
  RETURN_IF_ERROR(files->Adopt(layout_, shards));
  reach_ = files.get();
  files_ = std::move(files);
  return absl::OkStatus();
}

// The rounds go into the model's file, so those that a restart has undone must not count.
void JobTurn::Rewind(const std::optional<Checkpoint>& checkpoint) {
  if (!checkpoint) {
    board_.counters().rounds = 0;
    board_.Publish({});
    board_.Edit([](v1::JobStatus& status) {
      status.clear_solve_seconds();
      if (status.has_recovery()) status.mutable_recovery()->clear_resumed_steps();
    });
    return;
  }
  board_.counters().has_run = true;
  internal::JobState state = checkpoint->header.state();
  v1::JobStatus& status = *state.mutable_status();
  status.set_state(State::QUEUED);
  status.mutable_recovery()->set_resumes(status.recovery().resumes() + 1);
  status.mutable_recovery()->set_resumed_steps(status.steps());
  context_.tools.options.inform(
      fmt::format("job {} resumes from its checkpoint at step {}", context_.job, status.steps()));
  board_.Reset(std::move(state));
}

absl::StatusOr<JobTurn::End> JobTurn::Attempt(bool may_round,
                                              const std::optional<Checkpoint>& checkpoint) {
  const JobTools& tools = context_.tools;
  const uint32_t shards = board_.Status().shards();
  const int earlier_loads = context_.loads++;
  JobRounds rounds(
      tools.scheduler,
      earlier_loads == 0 ? context_.job : fmt::format("{}.{}", context_.job, earlier_loads), shards,
      board_.counters(), stop_, reach_);
  RETURN_IF_ERROR(rounds.AwaitWorkers());
  board_.StartLoading(TotalBytes(layout_));
  internal::Load load;
  *load.mutable_layout() = layout_;
  load.set_shards(shards);
  load.set_loss(spec_.problem().loss().kind());
  load.set_may_round(may_round);
  ASSIGN_OR_RETURN(DataSet data, LoadData(std::move(load), *files_, rounds, tools.pool));

  std::vector<std::string> notices(layout_.notices().begin(), layout_.notices().end());
  v1::Problem problem = spec_.problem();
  // So that l2 defaults as it does beside an l1.
  if (spec_.selection().has_l1()) problem.set_l1(0);
  ASSIGN_OR_RETURN(internal::Bind bind, SettleProblem(problem, layout_, data, notices));
  data.keys = std::vector<uint64_t>();
  data.columns = std::vector<uint32_t>();
  const Binding binding(bind);
  const MemoryNeed need = NeedOf(spec_, data, binding.shape, ValidationRatio(inputs_, layout_));
  // A job that has fitted before waits for a server with room again.
  if (!checkpoint) RETURN_IF_ERROR(tools.memory.Admit(need));
  ASSIGN_OR_RETURN(const ServerMemory::Share share, TakeMemory(need.total()));

  const auto form =
      std::make_shared<const ModelForm>(spec_, layout_, bind, data.encoding, std::move(data.names));
  std::vector<double> start;
  if (inputs_.initial_model) {
    ASSIGN_OR_RETURN(const v1::Model blank, form->Fill(std::vector<double>(binding.shape.size())));
    ASSIGN_OR_RETURN(start,
                     InitialPoint(*inputs_.initial_model, blank, View(bind.columns()), notices));
  }
  board_.Edit([&](v1::JobStatus& status) {
    status.set_rows(data.totals.rows());
    status.set_features(binding.shape.features);
    if (checkpoint) return;
    status.mutable_notices()->Assign(notices.begin(), notices.end());
    status.clear_validation();
  });
  internal::Task task;
  *task.mutable_bind() = bind;
  RETURN_IF_ERROR(rounds.Run(std::move(task)).status());

  checkpoints_.Begin(layout_, bind, may_round, need.total());
  Training training(spec_, std::move(bind),
                    {data, binding, rounds, tools.pool, spec_.seed(), start}, Hooks(*form));
  if (const absl::Status resumed = checkpoint ? Resume(*checkpoint, training) : absl::OkStatus();
      !resumed.ok()) {
    RETURN_IF_ERROR(checkpoints_.Recover(resumed, stop_));
    return End::kBadCheckpoint;
  }
  context_.weights.Show(form, training, spec_.method());
  const absl::Cleanup withdraw = [&] { context_.weights.Withdraw(); };
  absl::StatusOr<End> end = Solve(training);
  context_.weights.Keep(std::move(result_));
  return end;
}

absl::StatusOr<ServerMemory::Share> JobTurn::TakeMemory(uint64_t bytes) {
  const absl::Cleanup stop_waiting = [&] { board_.SayWaitingFor(""); };
  return context_.tools.memory.Take(
      {bytes, board_.SolveTime(), context_.make_way}, stop_, [&](const std::string& what) {
        board_.SayWaitingFor(what);
        context_.tools.options.inform(fmt::format("job {} is {}", context_.job, what));
      });
}

absl::Status JobTurn::Resume(const Checkpoint& checkpoint, Training& training) {
  RETURN_IF_ERROR(checkpoints_.Restore(checkpoint, training));
  board_.counters().rounds = checkpoint.header.state().status().rounds();
  return absl::OkStatus();
}

Training::Hooks JobTurn::Hooks(const ModelForm& form) {
  Training::Hooks hooks;
  hooks.report = [this](const v1::Validation& validation) {
    board_.Edit([&](v1::JobStatus& status) { *status.mutable_validation() = validation; });
  };
  hooks.notify = [this](const std::string& notice) {
    board_.Edit([&](v1::JobStatus& status) { status.add_notices(notice); });
  };
  if (inputs_.validation.empty()) return hooks;
  hooks.measure = [this, &form, rows = std::optional<KeptRows>()](
                      std::span<const double> point) mutable -> absl::StatusOr<Scorecard> {
    ThreadPool& pool = context_.tools.pool;
    ASSIGN_OR_RETURN(v1::Model model, form.Fill(point));
    if (!rows) {
      *model.mutable_data() = layout_.options();  // With the flags that a model does not keep.
      ASSIGN_OR_RETURN(rows, KeptRows::Read(model, inputs_.validation, pool));
    }
    return Evaluate(model, *rows, pool);
  };
  return hooks;
}

absl::StatusOr<JobTurn::End> JobTurn::Solve(Training& training) {
  const KeepSpareLists spare_lists;
  board_.Enter(State::RUNNING);
  const auto goes_on = [&] {
    return training.progress().stop_reason == State::STOP_REASON_UNSPECIFIED;
  };
  bool late = false;
  while (goes_on()) {
    late = spec_.has_time_limit() && board_.SolveTime().count() > spec_.time_limit();
    if (late) break;
    RETURN_IF_ERROR(training.Step());
    if (training.progress().needs_exact_values) {
      board_.Publish({});  // The gap so far was that of the rounded values.
      return End::kNeedsExactValues;
    }
    board_.Publish(training.progress());
    const bool pause = context_.pause;
    if ((pause || checkpoints_.IsDue()) && goes_on() && training.CanSave()) {
      const bool written = checkpoints_.Write(training);
      if (written) board_.counters().has_run = true;
      if (pause && written) return End::kPaused;
      if (pause) context_.pause = false;
    }
  }
  RETURN_IF_ERROR(Conclude(training, late));
  return End::kSolved;
}

absl::Status JobTurn::Conclude(Training& training, bool late) {
  ASSIGN_OR_RETURN(std::vector<double> result, training.Finish());
  RETURN_IF_ERROR(CheckFinite(result));
  result_ = std::move(result);
  MethodProgress progress = training.progress();
  if (progress.needs_exact_values) {  // There is no time left to load them.
    progress.gap = progress.objective;
    progress.stop_reason = State::TIME_LIMIT;
  }
  if (late && (progress.stop_reason != State::TOLERANCE || training.cut_short())) {
    progress.stop_reason = State::TIME_LIMIT;
    progress.message = fmt::format(
        "stopped at the time limit of {} s{}", spec_.time_limit(),
        training.cut_short() ? ", before the validation had ended; the model is the best so far"
                             : "");
  }
  board_.Publish(progress);
  board_.Edit([&](v1::JobStatus& status) {
    status.set_stop_reason(progress.stop_reason);
    status.set_message(progress.message);
  });
  return absl::OkStatus();
}

}  // namespace talweg
