#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/thread_pool.h"
#include "common/data/files/file_store.h"
#include "server/jobs/job_store.h"
#include "server/jobs/job_tools.h"
#include "server/jobs/roster.h"
#include "server/rounds/scheduler.h"
#include "talweg/v1/training_service.pb.h"

namespace talweg {

// Everything that a client can ask of a server, without the network. A job is answered for by the
// roster while it is in memory, and by the store after that. Thread-safe.
// An unknown job is NotFound.
class Coordinator {
 public:
  // The references outlive the coordinator. `pool` does the arithmetic on the weights. With a
  // store, `files` are the store's, and its unfinished jobs resume.
  Coordinator(Scheduler& scheduler, FileStore& files, ThreadPool& pool, JobOptions options = {});
  // Stops all jobs as a crash would.
  ~Coordinator();

  // Upload ids are ids in `files`. Without a store, the job removes them when it ends or is
  // refused.
  absl::StatusOr<v1::JobStatus> Submit(v1::JobSpec spec);
  // Waits up to `patience` for the job to end, and returns its status either way.
  absl::StatusOr<v1::JobStatus> Status(const std::string& job,
                                       std::chrono::milliseconds patience = {}) const;
  absl::StatusOr<v1::JobHistory> History(const std::string& job) const;
  absl::StatusOr<v1::Model> Model(const v1::GetModelRequest& request) const;
  absl::StatusOr<v1::JobStatus> Cancel(const std::string& job);
  absl::Status Delete(const std::string& job);

  // Oldest first.
  absl::StatusOr<std::vector<v1::JobStatus>> Jobs() const;
  // Those that have not ended.
  std::vector<v1::JobStatus> LiveJobs() const;
  absl::StatusOr<JobStore::Counts> CountJobs() const;

  // Stops all jobs for good. Those that can reach a checkpoint within `patience` write it first.
  void Suspend(std::chrono::milliseconds patience) {
    suspension_.request_stop();
    roster_.Suspend(patience);
  }

 private:
  void ResumeStoredJobs();
  // A job that cannot resume shows as failed, so that nobody waits for it.
  v1::JobStatus AsShown(v1::JobStatus stored) const;
  absl::Status AddInlineFiles(v1::JobSpec& spec);
  absl::StatusOr<v1::JobStatus> Accept(const v1::JobSpec& spec);
  // The id of the job that an earlier copy of this submission has made, or else nothing.
  absl::StatusOr<std::string> EarlierJob(const v1::JobSpec& spec) const;
  absl::StatusOr<internal::JobState> StoredState(const std::string& job) const;

  const JobOptions options_;
  JobStore* const store_;
  const std::unique_ptr<ServerMemory> memory_;
  const JobTools tools_;
  std::map<std::string, std::string>
      unreadable_;  // Jobs and causes. Only the constructor adds any.
  // Held while a job enters or leaves both the store and the roster.
  std::mutex membership_mutex_;
  // Ends the submissions that are waiting for workers.
  std::stop_source suspension_;
  Roster roster_;
};

}  // namespace talweg
