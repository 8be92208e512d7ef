#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <thread>

#include "common/data/file_store.h"
#include "server/jobs/job_inputs.h"
#include "server/jobs/model_form.h"
#include "server/rounds/job_rounds.h"
#include "server/selection/training.h"
#include "talweg/v1/training_service.pb.h"

namespace talweg {

struct JobTools {
  Scheduler& scheduler;
  FileStore& files;
  ThreadPool& pool;
};

// One job, from loading to its model, on a thread of its own. Thread-safe.
class Job {
 public:
  Job(const std::string& id, v1::JobSpec spec, JobInputs inputs, JobTools tools);

  // Waits up to `patience` for the job to end.
  v1::JobStatus Status(std::chrono::milliseconds patience = {}) const;
  absl::StatusOr<v1::Model> Model(v1::GetModelRequest::Iterate iterate) const;
  void RequestCancel() { thread_.request_stop(); }

 private:
  using Clock = std::chrono::steady_clock;

  void Run(const std::stop_token& stop);
  // Loads and solves. False if it has to be done again without rounding.
  absl::StatusOr<bool> Attempt(bool may_round, const std::stop_token& stop);
  absl::StatusOr<bool> Solve(Training& training);
  void KeepIterates(const Training& training);
  Training::Hooks Hooks();
  void Enter(v1::JobStatus::State state);
  void Publish(const MethodProgress& progress);
  // Adds the time since the last change of state to the present state's account.
  void AddElapsed(v1::JobStatus& status) const;

  const v1::JobSpec spec_;
  const internal::DataLayout layout_;
  // For the job's own thread, which frees them at its end.
  std::vector<NamedFile> validation_files_;
  std::optional<v1::Model> initial_model_;
  const JobTools tools_;
  RoundCounters counters_;

  mutable std::mutex status_mutex_;
  mutable std::condition_variable ended_;
  v1::JobStatus status_;
  Clock::time_point entered_ = Clock::now();

  // Readers of the weights share this, so that the training does not go away under them.
  mutable std::shared_mutex model_mutex_;
  std::optional<ModelForm> form_;
  v1::Method options_;
  const Training* training_ = nullptr;
  Penalty penalty_;
  std::vector<double> result_;
  // Kept only where they differ from the result.
  std::vector<double> average_;
  std::vector<double> last_;

  std::jthread thread_;
};

}  // namespace talweg
