#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/data/files/local_files.h"
#include "talweg/v1/training_service.pb.h"

namespace talweg {

// Where jobs run: in this process, or behind a server. An unknown job is NotFound.
// Callbacks run on the calling thread.
class Cluster {
 public:
  // Told how many bytes of all the files together have been sent so far.
  using UploadProgress = absl::FunctionRef<void(uint64_t sent, uint64_t total)>;
  // Returns false to stop watching.
  using Watcher = absl::FunctionRef<bool(const v1::JobStatus&)>;

  virtual ~Cluster() = default;

  // Starts a job on `files`, which become `spec.files`. Entries that are there give their roles.
  virtual absl::StatusOr<v1::JobStatus> Submit(v1::JobSpec spec, std::span<const NamedFile> files,
                                               UploadProgress progress) = 0;
  virtual absl::StatusOr<v1::JobStatus> Status(const std::string& job) = 0;
  // Shows `watcher` the status at once and then several times a second, changed or not, until it
  // has seen the job end or returns false. Returns the last status that it saw. While the server is
  // away, that status is shown again with a message that says so.
  virtual absl::StatusOr<v1::JobStatus> Watch(const std::string& job, Watcher watcher) = 0;
  virtual absl::StatusOr<v1::JobHistory> History(const std::string& job) = 0;
  virtual absl::StatusOr<v1::Model> Model(const v1::GetModelRequest& request) = 0;
  // Returns once the job has ended. A job that had already ended stays as it is.
  virtual absl::StatusOr<v1::JobStatus> Cancel(const std::string& job) = 0;
  // Cancels a job and forgets it.
  virtual absl::Status Delete(const std::string& job) = 0;
  // Oldest first.
  virtual absl::StatusOr<std::vector<v1::JobStatus>> Jobs() = 0;
  virtual absl::StatusOr<std::vector<v1::WorkerStatus>> Workers() = 0;
};

}  // namespace talweg
