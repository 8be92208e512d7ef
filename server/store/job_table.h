#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "server/jobs/job_store.h"

namespace SQLite {  // NOLINT(readability-identifier-naming)
class Database;
}

namespace talweg {

// The SQLite database of a state directory: the jobs, and which files each one uses.
// The methods that JobStore has too mean the same. Thread-safe.
class JobTable {
 public:
  // Who uses a file. Deleted jobs do not count.
  enum class Use { kNoJob, kEndedJobs, kLiveJob };

  static absl::StatusOr<std::unique_ptr<JobTable>> Open(const std::filesystem::path& path);
  ~JobTable();

  absl::Status Add(const internal::JobRecord& record, const internal::JobState& state);
  absl::Status Revise(const std::string& job, const internal::JobRecord& record);
  absl::Status Update(const internal::JobState& state);

  // Deleting takes two steps, so that a crash between them leaves a note of what to tidy up.
  absl::Status MarkDeleted(const std::string& job);
  absl::StatusOr<std::vector<std::string>> MarkedJobs() const;
  absl::Status Erase(const std::string& job);

  absl::StatusOr<std::string> JobOfRequest(const std::string& request_id) const;
  absl::StatusOr<internal::JobRecord> Record(const std::string& job) const;
  absl::StatusOr<internal::JobState> State(const std::string& job) const;
  absl::StatusOr<std::vector<v1::JobStatus>> List(bool with_ended) const;
  absl::StatusOr<JobStore::Counts> CountEnded() const;
  absl::StatusOr<std::vector<std::string>> FilesOf(const std::string& job) const;
  absl::StatusOr<Use> UseOf(const std::string& file) const;

 private:
  explicit JobTable(std::string name);

  // Runs `work` under the lock, and turns SQLite's exceptions into a status.
  template <class Work>
  auto Guarded(Work work) const -> decltype(work());
  absl::Status Prepare(const std::filesystem::path& path);
  void NoteFiles(const std::string& job, const internal::JobRecord& record);

  const std::string name_;
  mutable std::mutex mutex_;
  std::unique_ptr<SQLite::Database> database_;
};

}  // namespace talweg
