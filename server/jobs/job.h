#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <thread>

#include "server/jobs/job_board.h"
#include "server/jobs/job_inputs.h"
#include "server/jobs/job_tools.h"
#include "server/jobs/job_weights.h"

namespace talweg {

// A job that is in memory. It runs in turns, each on a thread of its own, and stores how it ended.
// Any thread may read it. The rest is for the Roster, under its lock.
class Job {
 public:
  // Without `inputs`, the job opens its files when it starts.
  Job(internal::JobRecord record, internal::JobState state, std::optional<JobInputs> inputs,
      JobTools tools);
  ~Job() { Abort(); }

  const std::string& id() const { return id_; }
  const JobBoard& board() const { return board_; }
  absl::StatusOr<v1::Model> Model(v1::GetModelRequest::Iterate iterate) const;

  // Begins a turn, which calls `on_rest` at its end. If the job has ended, the turn only stores it.
  void Start(std::function<void()> on_rest);
  // Asks the turn to end after a checkpoint.
  void Pause() { pause_ = true; }
  // Ends the turn at once, with nothing written.
  void Abort() { stop_.request_stop(); }
  // Has the turn end soon, for the sake of another job. False if it cannot now. Any thread may call
  // this while the turn lasts.
  bool MakeWay();
  // A job that rests needs one more turn for this.
  void Cancel();
  // Waits for the turn to end.
  void Join();

  bool is_running() const { return running_; }
  bool is_pausing() const { return pause_ || stop_.stop_requested(); }
  // Only a job that is taking steps will come to a checkpoint.
  bool CanPause() const;
  bool is_cancelled() const { return cancelled_; }
  bool has_ended() const { return ended_; }
  bool is_stored() const { return stored_; }
  // The length of all its turns so far.
  FloatSeconds Served() const;
  void SayWaitingFor(std::string what) { board_.SayWaitingFor(std::move(what)); }

 private:
  using Clock = std::chrono::steady_clock;

  void Run(const std::stop_token& stop);
  absl::StatusOr<bool> TakeTurn(const std::stop_token& stop);
  internal::JobState FinalState(const absl::Status& outcome) const;
  absl::Status Store(internal::JobState& state);
  void End(internal::JobState state);

  const std::string id_;
  const JobTools tools_;
  JobBoard board_;
  JobWeights weights_;

  // For the turn's thread.
  internal::JobRecord record_;
  std::optional<JobInputs> inputs_;
  int loads_ = 0;

  Clock::time_point started_;
  std::atomic<double> served_seconds_ = 0;
  std::atomic<bool> running_ = false;
  std::atomic<bool> pause_ = false;
  std::atomic<bool> cancelled_ = false;
  std::atomic<bool> ended_ = false;
  std::atomic<bool> stored_ = false;
  // Not the thread's own, which is assigned only after the turn has begun.
  std::stop_source stop_;
  std::jthread thread_;
};

}  // namespace talweg
