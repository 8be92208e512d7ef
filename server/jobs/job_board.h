#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>

#include "absl/functional/function_ref.h"
#include "server/jobs/job_options.h"
#include "server/methods/method.h"
#include "server/rounds/job_rounds.h"
#include "talweg/internal/store.pb.h"

namespace talweg {

// What a job tells of itself. The job's thread writes, and any thread reads.
class JobBoard {
 public:
  explicit JobBoard(internal::JobState state) { Reset(std::move(state)); }

  // Waits up to `patience` for the job to end.
  v1::JobStatus Status(std::chrono::milliseconds patience = {}) const;
  // As it is stored: without what the job waits for, and without the warning.
  internal::JobState State() const;
  // Empty unless the job waits for workers or memory.
  std::string WaitingFor() const;
  FloatSeconds SolveTime() const;

  RoundCounters& counters() { return counters_; }
  // Takes on a stored state, or one that has just been stored.
  void Reset(internal::JobState state);
  void Enter(v1::JobStatus::State state);
  void StartLoading(uint64_t bytes);
  void Edit(absl::FunctionRef<void(v1::JobStatus&)> edit);
  void Publish(const MethodProgress& progress);
  // Each stands until it is replaced. An empty text takes it down.
  void SayWaitingFor(std::string what);
  void Warn(std::string warning);

 private:
  using Clock = std::chrono::steady_clock;

  // The status with its clocks and counters read.
  v1::JobStatus Current() const;

  RoundCounters counters_;
  mutable std::mutex mutex_;
  mutable std::condition_variable ended_;
  internal::JobState state_;
  Clock::time_point entered_;
  uint64_t bytes_to_load_ = 0;
  std::string waiting_for_;
  std::string warning_;
};

}  // namespace talweg
