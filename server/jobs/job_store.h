#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/base/atomic_file.h"
#include "common/base/text.h"
#include "talweg/internal/store.pb.h"

namespace talweg {

inline absl::Status UnknownJob(const std::string& job) {
  return absl::NotFoundError("there is no job " + Quoted(job));
}

// Where jobs outlive the server. What a call has written when it returns survives a crash, and a
// call that fails leaves what was stored as it was. An unknown job is NotFound. Thread-safe.
class JobStore {
 public:
  using Iterate = v1::GetModelRequest::Iterate;
  using Counts = std::map<v1::JobStatus::State, uint64_t>;

  virtual ~JobStore() = default;

  // Both return the file's id, and hold the file for one submission: see ReleaseFiles.
  virtual absl::StatusOr<std::string> AddFile(
      absl::FunctionRef<absl::Status(AppendBytes)> write) = 0;
  virtual absl::StatusOr<std::string> FindFile(const std::string& digest) = 0;
  // A submission has been accepted or refused. From now on only jobs keep its files.
  virtual void ReleaseFiles(const v1::JobSpec& spec) = 0;

  virtual absl::Status Add(const internal::JobRecord& record, const internal::JobState& state) = 0;
  virtual absl::Status Revise(const std::string& job, const internal::JobRecord& record) = 0;
  // Once the state is an end, the job's checkpoints go, and its files are only cached.
  virtual absl::Status Update(const internal::JobState& state) = 0;
  // Returns the ids of the job's files that no other job uses.
  virtual absl::StatusOr<std::vector<std::string>> Remove(const std::string& job) = 0;

  virtual absl::StatusOr<std::string> JobOfRequest(const std::string& request_id) const = 0;
  virtual absl::StatusOr<internal::JobRecord> Record(const std::string& job) const = 0;
  virtual absl::StatusOr<internal::JobState> State(const std::string& job) const = 0;
  // Oldest first.
  virtual absl::StatusOr<std::vector<v1::JobStatus>> List(bool with_ended) const = 0;
  virtual absl::StatusOr<Counts> CountEnded() const = 0;

  // The newest two are kept.
  virtual absl::Status WriteCheckpoint(const std::string& job,
                                       absl::FunctionRef<void(std::ostream&)> write) = 0;
  // The newest one, or NotFound. DataLoss if it is damaged, and Unavailable if it cannot be read
  // now.
  virtual absl::StatusOr<std::unique_ptr<std::istream>> OpenCheckpoint(
      const std::string& job) const = 0;
  virtual absl::Status DropCheckpoint(const std::string& job) = 0;

  virtual absl::Status WriteModel(const std::string& job, Iterate iterate, v1::Model model) = 0;
  virtual absl::StatusOr<v1::Model> ReadModel(const std::string& job, Iterate iterate) const = 0;
};

}  // namespace talweg
