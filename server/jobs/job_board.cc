#include "server/jobs/job_board.h"

#include <algorithm>

#include "common/job/state.h"

namespace talweg {
namespace {

v1::JobHistory::Point PointOf(const v1::JobStatus& status, double seconds) {
  v1::JobHistory::Point point;
  point.set_steps(status.steps());
  point.set_solve_seconds(seconds);
  if (status.has_objective()) point.set_objective(status.objective());
  if (status.has_gap()) point.set_gap(status.gap());
  if (status.has_bound()) point.set_bound(status.bound());
  return point;
}

// The first changes all count. Later points lie ever further apart, 100 to a tenfold time.
bool IsWorthAPoint(const v1::JobHistory& history, const v1::JobStatus& status, double seconds) {
  if (history.points().empty()) return status.has_objective() || status.has_bound();
  const v1::JobHistory::Point& last = *history.points().rbegin();
  if (history.points_size() < 64 && status.objective() != last.objective()) return true;
  return seconds >= last.solve_seconds() + std::max(seconds / 44, 0.01);
}

}  // namespace

v1::JobStatus JobBoard::Current() const {
  v1::JobStatus status = state_.status();
  const double seconds = FloatSeconds(Clock::now() - entered_).count();
  if (status.state() == v1::JobStatus::LOADING) {
    status.set_load_seconds(status.load_seconds() + seconds);
  } else if (status.state() == v1::JobStatus::RUNNING) {
    status.set_solve_seconds(status.solve_seconds() + seconds);
  }
  status.set_rounds(counters_.rounds);
  status.set_bytes(counters_.bytes);
  status.set_parsed_bytes(counters_.parsed_bytes);
  return status;
}

v1::JobStatus JobBoard::Status(std::chrono::milliseconds patience) const {
  const auto ended = [&] { return HasEnded(state_.status()); };
  std::unique_lock lock(mutex_);
  if (patience.count() > 0) ended_.wait_for(lock, patience, ended);
  v1::JobStatus status = Current();
  if (status.state() == v1::JobStatus::LOADING) {
    status.set_progress(std::min(1.0, counters_.loaded_bytes / (bytes_to_load_ + 1.0)));
  }
  if (!warning_.empty()) status.add_notices(warning_);
  lock.unlock();
  if (!HasEnded(status)) status.set_message(WaitingFor());
  return status;
}

internal::JobState JobBoard::State() const {
  const std::scoped_lock lock(mutex_);
  internal::JobState state = state_;
  const v1::JobStatus& status = *state.mutable_status() = Current();
  const auto& points = state.history().points();
  if (status.has_objective() && (points.empty() || points.rbegin()->steps() != status.steps() ||
                                 points.rbegin()->gap() != status.gap())) {
    *state.mutable_history()->add_points() = PointOf(status, status.solve_seconds());
  }
  return state;
}

std::string JobBoard::WaitingFor() const {
  const std::scoped_lock lock(mutex_);
  return waiting_for_.empty() ? counters_.WaitingFor() : waiting_for_;
}

FloatSeconds JobBoard::SolveTime() const {
  const std::scoped_lock lock(mutex_);
  const FloatSeconds earlier(state_.status().solve_seconds());
  const bool running = state_.status().state() == v1::JobStatus::RUNNING;
  return running ? earlier + FloatSeconds(Clock::now() - entered_) : earlier;
}

void JobBoard::Reset(internal::JobState state) {
  const std::scoped_lock lock(mutex_);
  state_ = std::move(state);
  entered_ = Clock::now();
  counters_.rounds = state_.status().rounds();
  counters_.bytes = state_.status().bytes();
  counters_.parsed_bytes = state_.status().parsed_bytes();
  if (HasEnded(state_.status())) ended_.notify_all();
}

void JobBoard::Enter(v1::JobStatus::State state) {
  const std::scoped_lock lock(mutex_);
  *state_.mutable_status() = Current();
  state_.mutable_status()->set_state(state);
  entered_ = Clock::now();
}

void JobBoard::StartLoading(uint64_t bytes) {
  counters_.loaded_bytes = 0;
  Edit([&](v1::JobStatus&) { bytes_to_load_ = bytes; });
  Enter(v1::JobStatus::LOADING);
}

void JobBoard::Edit(absl::FunctionRef<void(v1::JobStatus&)> edit) {
  const std::scoped_lock lock(mutex_);
  edit(*state_.mutable_status());
}

void JobBoard::Publish(const MethodProgress& progress) {
  const double seconds = SolveTime().count();
  Edit([&](v1::JobStatus& status) {
    status.set_steps(progress.steps);
    status.set_progress(progress.fraction);
    // What held for one fit says nothing of the next.
    progress.objective ? status.set_objective(*progress.objective) : status.clear_objective();
    progress.gap ? status.set_gap(*progress.gap) : status.clear_gap();
    progress.bound ? status.set_bound(*progress.bound) : status.clear_bound();
    if (IsWorthAPoint(state_.history(), status, seconds)) {
      *state_.mutable_history()->add_points() = PointOf(status, seconds);
    }
  });
}

void JobBoard::SayWaitingFor(std::string what) {
  const std::scoped_lock lock(mutex_);
  waiting_for_ = std::move(what);
}

void JobBoard::Warn(std::string warning) {
  const std::scoped_lock lock(mutex_);
  warning_ = std::move(warning);
}

}  // namespace talweg
