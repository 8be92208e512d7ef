#pragma once

#include <filesystem>
#include <memory>

#include "server/jobs/job_store.h"
#include "server/store/job_table.h"
#include "server/store/upload_folder.h"

namespace talweg {

// The jobs of a state directory, which one process uses at a time. docs/storage.md describes it.
class DiskStore final : public JobStore {
 public:
  // Finishes what a crash has interrupted. `directory` exists.
  static absl::StatusOr<std::unique_ptr<DiskStore>> Open(const std::filesystem::path& directory,
                                                         const UploadLimits& limits = {});

  // The uploads, by their ids.
  FileStore& files() { return uploads_.files(); }

  absl::StatusOr<std::string> AddFile(absl::FunctionRef<absl::Status(AppendBytes)> write) override {
    return uploads_.Add(write);
  }
  absl::StatusOr<std::string> FindFile(const std::string& digest) override {
    return uploads_.Find(digest);
  }
  void ReleaseFiles(const v1::JobSpec& spec) override;

  absl::Status Add(const internal::JobRecord& record, const internal::JobState& state) override;
  absl::Status Revise(const std::string& job, const internal::JobRecord& record) override {
    return table_->Revise(job, record);
  }
  absl::Status Update(const internal::JobState& state) override;
  absl::StatusOr<std::vector<std::string>> Remove(const std::string& job) override;

  absl::StatusOr<std::string> JobOfRequest(const std::string& request_id) const override {
    return table_->JobOfRequest(request_id);
  }
  absl::StatusOr<internal::JobRecord> Record(const std::string& job) const override {
    return table_->Record(job);
  }
  absl::StatusOr<internal::JobState> State(const std::string& job) const override {
    return table_->State(job);
  }
  absl::StatusOr<std::vector<v1::JobStatus>> List(bool with_ended) const override {
    return table_->List(with_ended);
  }
  absl::StatusOr<Counts> CountEnded() const override { return table_->CountEnded(); }

  absl::Status WriteCheckpoint(const std::string& job,
                               absl::FunctionRef<void(std::ostream&)> write) override;
  absl::StatusOr<std::unique_ptr<std::istream>> OpenCheckpoint(
      const std::string& job) const override;
  absl::Status DropCheckpoint(const std::string& job) override;

  absl::Status WriteModel(const std::string& job, Iterate iterate, v1::Model model) override;
  absl::StatusOr<v1::Model> ReadModel(const std::string& job, Iterate iterate) const override;

 private:
  DiskStore(const std::filesystem::path& directory, std::unique_ptr<JobTable> table,
            const UploadLimits& limits);

  absl::Status Tidy();
  // Removes a job that is marked as deleted.
  absl::StatusOr<std::vector<std::string>> Purge(const std::string& job);
  // Runs `write`, and if that fails, once more after dropping the cached uploads.
  absl::Status Insist(absl::FunctionRef<absl::Status()> write);
  std::filesystem::path ModelPath(const std::string& job, Iterate iterate) const;

  const std::filesystem::path jobs_folder_;
  const std::filesystem::path reserve_;
  const std::unique_ptr<JobTable> table_;
  UploadFolder uploads_;
};

}  // namespace talweg
