#include "server/jobs/job.h"

#include <new>
#include <utility>

#include "absl/strings/ascii.h"
#include "common/base/status.h"
#include "server/jobs/job_turn.h"

namespace talweg {

namespace {

using State = v1::JobStatus;

absl::Status OutOfMemory() { return absl::ResourceExhaustedError("the server ran out of memory"); }

}  // namespace

Job::Job(internal::JobRecord record, internal::JobState state, std::optional<JobInputs> inputs,
         JobTools tools)
    : id_(state.status().job()),
      tools_(tools),
      board_(std::move(state)),
      record_(std::move(record)),
      inputs_(std::move(inputs)) {}

absl::StatusOr<v1::Model> Job::Model(v1::GetModelRequest::Iterate iterate) const {
  return weights_.Model(iterate, board_.Status());
}

void Job::Start(std::function<void()> on_rest) {
  Join();
  board_.SayWaitingFor("");
  started_ = Clock::now();
  pause_ = false;
  running_ = true;
  stop_ = std::stop_source();
  thread_ = std::jthread([this, on_rest = std::move(on_rest)] {
    Run(stop_.get_token());
    served_seconds_ += FloatSeconds(Clock::now() - started_).count();
    running_ = false;
    on_rest();
  });
}

bool Job::CanPause() const {
  const v1::JobStatus status = board_.Status();
  return status.state() == State::RUNNING && status.message().empty();
}

bool Job::MakeWay() {
  if (tools_.options.store == nullptr) return false;  // It would lose all its work.
  if (!board_.WaitingFor().empty()) {
    Abort();  // It may never get to another checkpoint.
    return true;
  }
  if (!CanPause()) return false;
  Pause();
  return true;
}

void Job::Cancel() {
  cancelled_ = true;
  Abort();
}

void Job::Join() {
  if (thread_.joinable()) thread_.join();
}

FloatSeconds Job::Served() const {
  const FloatSeconds earlier(served_seconds_.load());
  return running_ ? earlier + FloatSeconds(Clock::now() - started_) : earlier;
}

void Job::Run(const std::stop_token& stop) {
  if (ended_) return End(board_.State());
  absl::StatusOr<bool> solved = cancelled_ ? absl::CancelledError() : TakeTurn(stop);
  if (solved.ok() && *solved) return End(FinalState(absl::OkStatus()));
  if (cancelled_) return End(FinalState(absl::CancelledError()));
  if (solved.ok() || stop.stop_requested()) return board_.Enter(State::QUEUED);
  End(FinalState(solved.status()));
}

absl::StatusOr<bool> Job::TakeTurn(const std::stop_token& stop) {
  try {
    if (!inputs_) {
      ASSIGN_OR_RETURN(inputs_, OpenJobInputs(record_.spec(), tools_.files));
    }
    return JobTurn({id_, record_, board_, weights_, tools_, loads_, pause_, [this] { MakeWay(); }},
                   *std::exchange(inputs_, std::nullopt), stop)
        .Run();
  } catch (const std::bad_alloc&) {
    return OutOfMemory();
  }
}

internal::JobState Job::FinalState(const absl::Status& outcome) const {
  internal::JobState state = board_.State();
  v1::JobStatus& status = *state.mutable_status();
  if (outcome.ok()) {
    status.set_state(State::SUCCEEDED);
    status.set_progress(1);
    return state;
  }
  status.set_state(cancelled_ ? State::CANCELLED : State::FAILED);
  status.clear_stop_reason();
  status.set_message(cancelled_ ? "" : std::string(outcome.message()));
  status.set_bad_input(absl::IsInvalidArgument(outcome));
  return state;
}

absl::Status Job::Store(internal::JobState& state) try {
  RETURN_IF_ERROR(weights_.Store(*tools_.options.store, state));
  return tools_.options.store->Update(state);
} catch (const std::bad_alloc&) {
  return OutOfMemory();
}

// The end is shown only after it is stored, so that a crash cannot take it back.
void Job::End(internal::JobState state) {
  const JobOptions& options = tools_.options;
  absl::Status stored;
  if (options.store == nullptr) {
    for (const v1::DataFile& file : record_.spec().files()) tools_.files.Remove(file.upload_id());
  } else {
    stored = Store(state);
    stored_ = stored.ok();
  }
  if (ended_.exchange(true)) {
    if (stored.ok()) options.inform(fmt::format("the end of job {} is stored now", id_));
    return;
  }

  const v1::JobStatus& status = state.status();
  options.inform(fmt::format(
      "job {} {} after {} steps{}{}", id_, absl::AsciiStrToLower(State::State_Name(status.state())),
      status.steps(), status.message().empty() ? "" : ": ", status.message()));
  if (!stored.ok()) {
    options.warn(fmt::format("the end of job {} is not stored yet: {}", id_, MessageOf(stored)));
  }
  board_.Warn(stored.ok() ? ""
                          : fmt::format("the job's end is not on disk yet, so a restart of the "
                                        "server would run it again: {}",
                                        MessageOf(stored)));
  board_.Reset(std::move(state));
}

}  // namespace talweg
