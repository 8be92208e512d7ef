#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/thread_pool.h"
#include "common/data/file_store.h"
#include "server/rounds/scheduler.h"
#include "talweg/v1/training_service.pb.h"

namespace talweg {

class Job;

// Everything that a client can ask of a server, without the network. Thread-safe.
// An unknown job is NotFound.
class Coordinator {
 public:
  // All three outlive the coordinator. `pool` does the arithmetic on the weights.
  Coordinator(Scheduler& scheduler, FileStore& files, ThreadPool& pool);
  // Cancels all jobs.
  ~Coordinator();

  // Upload ids are ids in `files`. The job takes them over, and removes them when it ends or is
  // refused.
  absl::StatusOr<v1::JobStatus> Submit(v1::JobSpec spec);
  // Waits up to `patience` for the job to end, and returns its status either way.
  absl::StatusOr<v1::JobStatus> Status(const std::string& job,
                                       std::chrono::milliseconds patience = {}) const;
  absl::StatusOr<v1::Model> Model(const v1::GetModelRequest& request) const;
  absl::StatusOr<v1::JobStatus> Cancel(const std::string& job);
  absl::Status Delete(const std::string& job);
  std::vector<v1::JobStatus> Jobs() const;

 private:
  absl::StatusOr<std::shared_ptr<Job>> Find(const std::string& job) const;

  Scheduler& scheduler_;
  FileStore& files_;
  ThreadPool& pool_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Job>> jobs_;
  std::vector<std::string> order_;
};

}  // namespace talweg
