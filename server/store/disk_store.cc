#include "server/store/disk_store.h"

#include <fcntl.h>

#include <istream>
#include <map>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/data/files/descriptor.h"
#include "common/job/state.h"
#include "common/model/model_file.h"
#include "server/store/folders.h"
#include "server/store/sealed_file.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCheckpointPrefix = "checkpoint-";

// By their numbers.
std::map<uint64_t, fs::path> CheckpointsIn(const fs::path& folder) {
  std::map<uint64_t, fs::path> checkpoints;
  for (const fs::path& path : EntriesOf(folder)) {
    const std::string name = path.filename();
    absl::string_view digits = name;
    uint64_t number = 0;
    if (absl::ConsumePrefix(&digits, kCheckpointPrefix) && absl::SimpleAtoi(digits, &number)) {
      checkpoints[number] = path;
    }
  }
  return checkpoints;
}

void KeepNewestCheckpoints(const fs::path& folder, size_t count) {
  std::map checkpoints = CheckpointsIn(folder);
  for (; checkpoints.size() > count; checkpoints.erase(checkpoints.begin())) {
    RemoveAll(checkpoints.begin()->second).IgnoreError();
  }
}

// Sets aside as much as there is of the room that the database may need to delete jobs.
void FillReserve(const fs::path& path) {
  constexpr off_t kBytes = 512 << 10;
  constexpr off_t kPart = 16 << 10;
  const Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  off_t size = 0;
  while (size < kBytes && posix_fallocate(file.number(), size, kPart) == 0) size += kPart;
}

}  // namespace

absl::StatusOr<std::unique_ptr<DiskStore>> DiskStore::Open(const fs::path& directory,
                                                           const UploadLimits& limits) {
  ASSIGN_OR_RETURN(std::unique_ptr<JobTable> table, JobTable::Open(directory / "jobs.sqlite"));
  RETURN_IF_ERROR(MakePrivateFolder(directory / "jobs"));
  RETURN_IF_ERROR(MakePrivateFolder(directory / "uploads"));
  std::unique_ptr<DiskStore> store(new DiskStore(directory, std::move(table), limits));
  RETURN_IF_ERROR(store->Tidy());
  FillReserve(store->reserve_);
  return store;
}

DiskStore::DiskStore(const fs::path& directory, std::unique_ptr<JobTable> table,
                     const UploadLimits& limits)
    : jobs_folder_(directory / "jobs"),
      reserve_(directory / "reserve"),
      table_(std::move(table)),
      uploads_(directory / "uploads", *table_, limits) {}

// Folders that the database does not know are left alone: it may be the database that is wrong.
absl::Status DiskStore::Tidy() {
  ASSIGN_OR_RETURN(const std::vector<std::string> marked, table_->MarkedJobs());
  for (const std::string& job : marked) Purge(job).IgnoreError();
  ASSIGN_OR_RETURN(const std::vector<v1::JobStatus> jobs, table_->List(/*with_ended=*/true));
  for (const v1::JobStatus& status : jobs) {
    RemoveDrafts(jobs_folder_ / status.job());
    if (HasEnded(status)) KeepNewestCheckpoints(jobs_folder_ / status.job(), 0);
  }
  return absl::OkStatus();
}

absl::Status DiskStore::Insist(absl::FunctionRef<absl::Status()> write) {
  if (write().ok()) return absl::OkStatus();
  uploads_.MakeRoom();
  return write();
}

void DiskStore::ReleaseFiles(const v1::JobSpec& spec) {
  for (const v1::DataFile& file : spec.files()) uploads_.Release(file.upload_id());
}

absl::Status DiskStore::Add(const internal::JobRecord& record, const internal::JobState& state) {
  // A caller of the API may name an old upload, which nothing holds. From here on this call does.
  std::vector<std::string> held;
  absl::Status status;
  for (const v1::DataFile& file : record.spec().files()) {
    if (!file.has_upload_id()) continue;
    if (uploads_.Find(file.upload_id()).ok()) {
      held.push_back(file.upload_id());
    } else {
      status = BadInput("the upload of {} is gone or damaged; send it again", Quoted(file.name()));
    }
  }
  if (status.ok()) status = Insist([&] { return table_->Add(record, state); });
  for (const std::string& id : held) uploads_.Release(id);
  return status;
}

absl::Status DiskStore::Update(const internal::JobState& state) {
  RETURN_IF_ERROR(Insist([&] { return table_->Update(state); }));
  if (!HasEnded(state.status())) return absl::OkStatus();
  const std::string& job = state.status().job();
  KeepNewestCheckpoints(jobs_folder_ / job, 0);
  for (const std::string& file : table_->FilesOf(job).value_or(std::vector<std::string>())) {
    uploads_.Review(file);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> DiskStore::Remove(const std::string& job) {
  const absl::Cleanup refill = [&] { FillReserve(reserve_); };
  const auto mark = [&] { return table_->MarkDeleted(job); };
  if (const absl::Status marked = mark(); !marked.ok()) {
    // The id must be a job's before it names a folder. A damaged job is one too.
    const absl::Status known = absl::IsNotFound(marked) ? marked : table_->State(job).status();
    if (!absl::IsDataLoss(known)) RETURN_IF_ERROR(known);
    // Deleting is how a full disk is mended, so here the reserve makes the room.
    RETURN_IF_ERROR(RemoveAll(reserve_));
    if (!Insist(mark).ok()) {
      RETURN_IF_ERROR(RemoveAll(jobs_folder_ / job));
      RETURN_IF_ERROR(mark());
    }
  }
  return Purge(job);
}

absl::StatusOr<std::vector<std::string>> DiskStore::Purge(const std::string& job) {
  RETURN_IF_ERROR(RemoveAll(jobs_folder_ / job));
  ASSIGN_OR_RETURN(std::vector<std::string> files, table_->FilesOf(job));
  for (const std::string& file : files) uploads_.Review(file);
  std::erase_if(files, [&](const std::string& file) {
    return table_->UseOf(file).value_or(JobTable::Use::kLiveJob) != JobTable::Use::kNoJob;
  });
  table_->Erase(job).IgnoreError();  // The mark hides it until the next start.
  return files;
}

absl::Status DiskStore::WriteCheckpoint(const std::string& job,
                                        absl::FunctionRef<void(std::ostream&)> write) {
  const fs::path folder = jobs_folder_ / job;
  const std::map earlier = CheckpointsIn(folder);
  const uint64_t number = earlier.empty() ? 1 : earlier.rbegin()->first + 1;
  RETURN_IF_ERROR(Insist([&] {
    RETURN_IF_ERROR(MakePrivateFolder(folder));
    return WriteSealed(folder / fmt::format("{}{}", kCheckpointPrefix, number), write);
  }));
  KeepNewestCheckpoints(folder, 2);
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<std::istream>> DiskStore::OpenCheckpoint(
    const std::string& job) const {
  RETURN_IF_ERROR(CheckListable(jobs_folder_ / job));
  const std::map checkpoints = CheckpointsIn(jobs_folder_ / job);
  if (checkpoints.empty()) return absl::NotFoundError("the job has no checkpoint");
  return OpenSealed(checkpoints.rbegin()->second);
}

absl::Status DiskStore::DropCheckpoint(const std::string& job) {
  const std::map checkpoints = CheckpointsIn(jobs_folder_ / job);
  return checkpoints.empty() ? absl::OkStatus() : RemoveAll(checkpoints.rbegin()->second);
}

fs::path DiskStore::ModelPath(const std::string& job, Iterate iterate) const {
  return jobs_folder_ / job /
         (absl::AsciiStrToLower(v1::GetModelRequest::Iterate_Name(iterate)) + ".model");
}

absl::Status DiskStore::WriteModel(const std::string& job, Iterate iterate, v1::Model model) {
  absl::Status written = MakePrivateFolder(jobs_folder_ / job);
  if (written.ok()) written = talweg::WriteModel(ModelPath(job, iterate), std::move(model));
  if (!written.ok()) uploads_.MakeRoom();  // For the next try.
  return written;
}

absl::StatusOr<v1::Model> DiskStore::ReadModel(const std::string& job, Iterate iterate) const {
  const fs::path path = ModelPath(job, iterate);
  if (std::error_code error; !fs::exists(path, error)) {
    return absl::NotFoundError(fmt::format("{} is missing", Printable(path.native())));
  }
  absl::StatusOr<v1::Model> model = talweg::ReadModel(path);
  // The caller's input is not at fault.
  return model.ok() ? std::move(model) : absl::DataLossError(model.status().message());
}

}  // namespace talweg
