#include "server/jobs/coordinator.h"

#include <random>

#include "absl/cleanup/cleanup.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/local_files.h"
#include "common/job/spec.h"
#include "server/jobs/job.h"

namespace talweg {

Coordinator::Coordinator(Scheduler& scheduler, FileStore& files, ThreadPool& pool)
    : scheduler_(scheduler), files_(files), pool_(pool) {}

Coordinator::~Coordinator() {
  for (const auto& [id, job] : jobs_) job->RequestCancel();
}

absl::StatusOr<v1::JobStatus> Coordinator::Submit(v1::JobSpec spec) {
  for (v1::DataFile& file : *spec.mutable_files()) {
    if (file.has_content())
      file.set_upload_id(files_.Add(MemoryFile(std::move(*file.mutable_content()))));
  }
  absl::Cleanup remove_files = [&] {
    for (const v1::DataFile& file : spec.files()) files_.Remove(file.upload_id());
  };
  RETURN_IF_ERROR(ValidateSpec(spec));
  ASSIGN_OR_RETURN(JobInputs inputs, OpenJobInputs(spec, files_));
  std::move(remove_files).Cancel();

  const std::scoped_lock lock(mutex_);
  std::string id;
  while (id.empty() || jobs_.contains(id)) {
    // The letter keeps an id from being taken for a number.
    std::random_device entropy;
    id = fmt::format("j{:08x}{:03x}", entropy(), entropy() % 0x1000);
  }
  order_.push_back(id);
  jobs_[id] = std::make_shared<Job>(id, std::move(spec), std::move(inputs),
                                    JobTools{scheduler_, files_, pool_});
  return jobs_[id]->Status();
}

absl::StatusOr<std::shared_ptr<Job>> Coordinator::Find(const std::string& job) const {
  const std::scoped_lock lock(mutex_);
  const auto found = jobs_.find(job);
  if (found == jobs_.end()) return absl::NotFoundError("there is no job " + Quoted(job));
  return found->second;
}

absl::StatusOr<v1::JobStatus> Coordinator::Status(const std::string& job,
                                                  std::chrono::milliseconds patience) const {
  ASSIGN_OR_RETURN(const std::shared_ptr found, Find(job));
  return found->Status(patience);
}

absl::StatusOr<v1::Model> Coordinator::Model(const v1::GetModelRequest& request) const {
  ASSIGN_OR_RETURN(const std::shared_ptr found, Find(request.job()));
  return found->Model(request.iterate());
}

absl::StatusOr<v1::JobStatus> Coordinator::Cancel(const std::string& job) {
  ASSIGN_OR_RETURN(const std::shared_ptr found, Find(job));
  found->RequestCancel();
  return found->Status(std::chrono::hours(1));
}

absl::Status Coordinator::Delete(const std::string& job) {
  RETURN_IF_ERROR(Cancel(job).status());
  const std::scoped_lock lock(mutex_);
  jobs_.erase(job);
  std::erase(order_, job);
  return absl::OkStatus();
}

std::vector<v1::JobStatus> Coordinator::Jobs() const {
  const std::scoped_lock lock(mutex_);
  std::vector<v1::JobStatus> statuses;
  statuses.reserve(order_.size());
  for (const std::string& id : order_) statuses.push_back(jobs_.at(id)->Status());
  return statuses;
}

}  // namespace talweg
