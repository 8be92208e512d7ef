#include "server/jobs/job.h"

#include <algorithm>
#include <new>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/job/state.h"
#include "common/link/spans.h"
#include "server/loading/load_data.h"
#include "server/loading/settle_problem.h"
#include "server/selection/initial_point.h"

namespace talweg {
namespace {

using State = v1::JobStatus;

// float32 saves a third of the memory and its traffic, which matters only for large data.
bool MayRound(const v1::JobSpec& spec, uint64_t bytes) {
  return bytes > (uint64_t{32} << 20) &&
         (!spec.method().has_tolerance() || spec.method().tolerance() >= 1e-6);
}

v1::JobStatus FirstStatus(const std::string& id, const v1::JobSpec& spec, uint64_t bytes) {
  v1::JobStatus status;
  status.set_job(id);
  status.set_name(Printable(spec.name()));
  status.set_state(State::QUEUED);
  status.set_shards(spec.shards() > 0 ? spec.shards() : DefaultShards(bytes));
  return status;
}

}  // namespace

Job::Job(const std::string& id, v1::JobSpec spec, JobInputs inputs, JobTools tools)
    : spec_(std::move(spec)),
      layout_(std::move(inputs.layout)),
      validation_files_(std::move(inputs.validation)),
      initial_model_(std::move(inputs.initial_model)),
      tools_(tools),
      status_(FirstStatus(id, spec_, TotalBytes(layout_))),
      options_(spec_.method()),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void Job::Run(const std::stop_token& stop) {
  absl::StatusOr<bool> done;
  try {
    done = Attempt(MayRound(spec_, TotalBytes(layout_)), stop);
    if (done.ok() && !*done) done = Attempt(false, stop);
  } catch (const std::bad_alloc&) {
    done = absl::ResourceExhaustedError("the server ran out of memory");
  }
  for (const v1::DataFile& file : spec_.files()) tools_.files.Remove(file.upload_id());
  validation_files_.clear();
  initial_model_.reset();
  if (done.ok()) return Enter(State::SUCCEEDED);
  {
    const std::scoped_lock lock(status_mutex_);
    status_.clear_stop_reason();
    status_.set_message(stop.stop_requested() ? "" : std::string(done.status().message()));
    status_.set_bad_input(absl::IsInvalidArgument(done.status()));
  }
  Enter(stop.stop_requested() ? State::CANCELLED : State::FAILED);
}

absl::StatusOr<bool> Job::Attempt(bool may_round, const std::stop_token& stop) {
  const v1::JobStatus first = Status();
  JobRounds rounds(tools_.scheduler, first.job() + (may_round ? "-rounded" : ""), first.shards(),
                   counters_, stop);
  RETURN_IF_ERROR(rounds.AwaitWorkers());
  counters_.loaded_bytes = 0;
  Enter(State::LOADING);
  internal::Load load;
  *load.mutable_layout() = layout_;
  load.set_shards(first.shards());
  load.set_loss(spec_.problem().loss().kind());
  load.set_may_round(may_round);
  ASSIGN_OR_RETURN(DataSet data, LoadData(std::move(load), tools_.files, rounds, tools_.pool));

  std::vector<std::string> notices(layout_.notices().begin(), layout_.notices().end());
  v1::Problem problem = spec_.problem();
  if (spec_.selection().has_l1())
    problem.set_l1(0);  // So that l2 defaults as it does beside an l1.
  ASSIGN_OR_RETURN(internal::Bind bind, SettleProblem(problem, layout_, data, notices));
  data.keys = std::vector<uint64_t>();
  data.columns = std::vector<uint32_t>();
  const Binding binding(bind);
  ModelForm form(spec_, layout_, bind, data);
  data.names = std::vector<std::string>();
  std::vector<double> start;
  if (initial_model_) {
    ASSIGN_OR_RETURN(const v1::Model blank, form.Fill(std::vector<double>(binding.shape.size())));
    ASSIGN_OR_RETURN(start, InitialPoint(*initial_model_, blank, View(bind.columns()), notices));
  }
  internal::Task task;
  *task.mutable_bind() = bind;
  Training training(spec_, std::move(bind),
                    {data, binding, rounds, tools_.pool, spec_.seed(), start}, Hooks());
  {
    const std::scoped_lock lock(status_mutex_, model_mutex_);
    status_.set_rows(data.totals.rows());
    status_.set_features(binding.shape.features);
    status_.mutable_notices()->Assign(notices.begin(), notices.end());
    status_.clear_validation();
    form_ = std::move(form);
    training_ = &training;
  }
  const absl::Cleanup withdraw = [&] {
    const std::scoped_lock lock(model_mutex_);
    // It is still there only if memory has run out, and then no iterate was kept.
    if (std::exchange(training_, nullptr) != nullptr) form_.reset();
  };
  const absl::Status bound = rounds.Run(std::move(task)).status();
  absl::StatusOr<bool> done = bound.ok() ? Solve(training) : bound;
  KeepIterates(training);
  return done;
}

void Job::KeepIterates(const Training& training) {
  const std::scoped_lock lock(model_mutex_);
  options_ = training.options();
  Training::Iterate average = training.Read(/*last=*/false);
  penalty_ = average.penalty;
  average_ = std::move(average.point);
  last_ = training.Read(/*last=*/true).point;
  if (average_ == result_) average_ = std::vector<double>();
  if (last_ == result_) last_ = std::vector<double>();
  training_ = nullptr;
}

Training::Hooks Job::Hooks() {
  Training::Hooks hooks;
  hooks.report = [this](const v1::Validation& validation) {
    const std::scoped_lock lock(status_mutex_);
    *status_.mutable_validation() = validation;
  };
  hooks.notify = [this](const std::string& notice) {
    const std::scoped_lock lock(status_mutex_);
    status_.add_notices(notice);
  };
  if (validation_files_.empty()) return hooks;
  hooks.measure = [this, rows = std::optional<KeptRows>()](
                      std::span<const double> point) mutable -> absl::StatusOr<Scorecard> {
    ASSIGN_OR_RETURN(v1::Model model, form_->Fill(point));
    if (!rows) {
      *model.mutable_data() = layout_.options();  // With the flags that a model does not keep.
      ASSIGN_OR_RETURN(rows, KeptRows::Read(model, validation_files_, tools_.pool));
    }
    return Evaluate(model, *rows, tools_.pool);
  };
  return hooks;
}

absl::StatusOr<bool> Job::Solve(Training& training) {
  Enter(State::RUNNING);
  const Clock::time_point start = Clock::now();
  bool late = false;
  while (training.progress().stop_reason == State::STOP_REASON_UNSPECIFIED) {
    late = spec_.has_time_limit() &&
           Clock::now() - start > std::chrono::duration<double>(spec_.time_limit());
    if (late) break;
    RETURN_IF_ERROR(training.Step());
    if (training.progress().needs_exact_values) {
      Publish({});  // The gap so far was that of the rounded values.
      return false;
    }
    Publish(training.progress());
  }
  ASSIGN_OR_RETURN(std::vector<double> result, training.Finish());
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
  Publish(progress);
  const std::scoped_lock lock(status_mutex_, model_mutex_);
  status_.set_stop_reason(progress.stop_reason);
  status_.set_message(progress.message);
  result_ = std::move(result);
  return true;
}

void Job::Publish(const MethodProgress& progress) {
  const std::scoped_lock lock(status_mutex_);
  status_.set_steps(progress.steps);
  status_.set_progress(progress.fraction);
  // What held for one fit says nothing of the next.
  progress.objective ? status_.set_objective(*progress.objective) : status_.clear_objective();
  progress.gap ? status_.set_gap(*progress.gap) : status_.clear_gap();
  progress.bound ? status_.set_bound(*progress.bound) : status_.clear_bound();
}

void Job::Enter(v1::JobStatus::State state) {
  const std::scoped_lock lock(status_mutex_);
  AddElapsed(status_);
  entered_ = Clock::now();
  status_.set_state(state);
  if (state == State::SUCCEEDED) status_.set_progress(1);
  if (HasEnded(status_)) ended_.notify_all();
}

void Job::AddElapsed(v1::JobStatus& status) const {
  const double seconds = std::chrono::duration<double>(Clock::now() - entered_).count();
  if (status.state() == State::LOADING) status.set_load_seconds(status.load_seconds() + seconds);
  if (status.state() == State::RUNNING) status.set_solve_seconds(status.solve_seconds() + seconds);
}

v1::JobStatus Job::Status(std::chrono::milliseconds patience) const {
  std::unique_lock lock(status_mutex_);
  if (patience.count() > 0) ended_.wait_for(lock, patience, [&] { return HasEnded(status_); });
  v1::JobStatus status = status_;
  AddElapsed(status);
  status.set_rounds(counters_.rounds);
  status.set_bytes(counters_.bytes);
  if (status.state() == State::LOADING) {
    status.set_progress(std::min(1.0, counters_.loaded_bytes / (TotalBytes(layout_) + 1.0)));
  }
  if (std::string lack = counters_.WaitingFor(); !HasEnded(status) && !lack.empty()) {
    status.set_message(std::move(lack));
  }
  return status;
}

absl::StatusOr<v1::Model> Job::Model(v1::GetModelRequest::Iterate iterate) const {
  const v1::JobStatus status = Status();
  const std::shared_lock lock(model_mutex_);
  const bool wants_result = iterate == v1::GetModelRequest::RESULT;
  if (wants_result ? status.state() != State::SUCCEEDED : !form_) {
    const std::string state = absl::AsciiStrToLower(State::State_Name(status.state()));
    return absl::FailedPreconditionError(
        fmt::format("job {} has no {}{}: its state is {}", status.job(),
                    wants_result ? "model" : "weights", HasEnded(status) ? "" : " yet", state));
  }
  const bool wants_last = iterate == v1::GetModelRequest::LAST;
  const std::vector<double>& kept = wants_last ? last_ : average_;
  std::span<const double> point = wants_result || kept.empty() ? result_ : kept;
  Training::Iterate live{.penalty = penalty_};
  if (training_ != nullptr) {
    live = training_->Read(wants_last);
    point = live.point;
  }
  ASSIGN_OR_RETURN(v1::Model model, form_->Fill(point));
  if (live.penalty.l2) model.mutable_problem()->set_l2(*live.penalty.l2);
  if (live.penalty.l1) model.mutable_problem()->set_l1(*live.penalty.l1);
  *model.mutable_method() = options_;
  *model.mutable_status() = status;
  return model;
}

}  // namespace talweg
