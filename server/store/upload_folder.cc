#include "server/store/upload_folder.h"

#include <fcntl.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "common/base/digest.h"
#include "common/base/random_id.h"
#include "common/base/status.h"
#include "common/data/files/descriptor.h"
#include "common/data/files/file_digest.h"
#include "server/store/folders.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;
using Use = JobTable::Use;

// Holds no descriptor, so there can be any number of these.
class FileAtPath final : public File {
 public:
  FileAtPath(fs::path path, uint64_t size) : path_(std::move(path)), size_(size) {}

  const fs::path& path() const { return path_; }
  uint64_t size() const override { return size_; }
  absl::Status Read(uint64_t offset, std::span<char> out) const override {
    const Descriptor descriptor(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
    if (!descriptor.is_open()) return SystemError("read", path_.native());
    return descriptor.ReadAt(offset, out, path_.native());
  }

 private:
  const fs::path path_;
  const uint64_t size_;
};

uint64_t TenthOfTheDisk(const fs::path& folder) {
  std::error_code error;
  const fs::space_info space = fs::space(folder, error);
  return error ? 0 : space.capacity / 10;
}

}  // namespace

// A file from before the start is checked against its name when it is first read, not sooner:
// workers that have kept their shards need none of it.
class UploadFolder::StoredFile final : public File {
 public:
  StoredFile(fs::path path, uint64_t size, bool checked)
      : file_(std::move(path), size), checked_(checked) {}

  uint64_t size() const override { return file_.size(); }
  absl::Status Read(uint64_t offset, std::span<char> out) const override {
    RETURN_IF_ERROR(Check());
    return file_.Read(offset, out);
  }

  absl::Status Check() const {
    const std::scoped_lock lock(mutex_);
    if (checked_) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::string digest, DigestOf(file_));
    checked_ = digest == file_.path().filename();
    if (checked_) return absl::OkStatus();
    return absl::DataLossError(fmt::format("the upload {} is damaged; submit the job again",
                                           Printable(file_.path().native())));
  }

 private:
  const FileAtPath file_;
  mutable std::mutex mutex_;
  mutable bool checked_;
};

UploadFolder::UploadFolder(fs::path folder, const JobTable& jobs, const UploadLimits& limits)
    : folder_(std::move(folder)),
      jobs_(jobs),
      cache_bytes_(limits.cache_bytes.value_or(TenthOfTheDisk(folder_))),
      hold_time_(limits.hold_time) {
  RemoveDrafts(folder_);
  for (const fs::path& path : EntriesOf(folder_)) {
    // Whatever else is here, such as lost+found, is not ours to remove.
    if (path.filename().native().size() != Digest::kDigits) continue;
    std::error_code error;
    const uint64_t size = fs::file_size(path, error);
    if (error) continue;
    const fs::file_time_type written = fs::last_write_time(path, error);
    if (error) continue;
    Entry& entry = Enter(path.filename(), size, /*checked=*/false);
    entry.used -= fs::file_time_type::clock::now() - written;
    entry.use = jobs_.UseOf(path.filename()).value_or(Use::kLiveJob);
    entry.inherited = entry.use == Use::kNoJob;
  }
  Trim(cache_bytes_);
  expiry_ = std::jthread([this](const std::stop_token& stop) { Expire(stop); });
}

absl::StatusOr<std::string> UploadFolder::Add(absl::FunctionRef<absl::Status(AppendBytes)> write) {
  const fs::path draft = folder_ / (".upload-" + RandomId());
  const absl::Cleanup tidy = [&] { RemoveAll(draft).IgnoreError(); };
  Digest digest;
  uint64_t size = 0;
  bool disk_failed = false;
  const auto write_and_digest = [&](AppendBytes append) {
    return write([&](std::string_view bytes) {
      digest.Add(bytes);
      size += bytes.size();
      absl::Status appended = append(bytes);
      disk_failed = !appended.ok();
      return appended;
    });
  };
  const absl::Status written = WriteAtomically(draft, write_and_digest, 0600);
  if (disk_failed) MakeRoom();
  RETURN_IF_ERROR(written);

  std::string id = digest.Text();
  const std::scoped_lock lock(mutex_);
  if (rename(draft.c_str(), (folder_ / id).c_str()) != 0) {
    return SystemError("write", (folder_ / id).native());
  }
  SyncFolder(folder_);
  ++Enter(id, size, /*checked=*/true).holds;
  return id;
}

absl::StatusOr<std::string> UploadFolder::Find(const std::string& digest) {
  absl::Status missing = absl::NotFoundError("no upload has the digest " + Quoted(digest));
  std::unique_lock lock(mutex_);
  const auto found = entries_.find(digest);
  if (found == entries_.end()) return missing;
  ++found->second.holds;
  found->second.used = Clock::now();
  const std::shared_ptr file = found->second.file;
  lock.unlock();

  // The time orders the cache after a restart. The call also tells if the file has been removed.
  std::error_code error;
  fs::last_write_time(folder_ / digest, fs::file_time_type::clock::now(), error);
  if (!error && file->Check().ok()) return digest;
  Release(digest);
  return missing;
}

void UploadFolder::Release(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end()) return;
  found->second.holds = std::max(found->second.holds - 1, 0);
  found->second.inherited = false;
  Judge(id);
}

void UploadFolder::Review(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  Judge(id);
}

void UploadFolder::MakeRoom() {
  const std::scoped_lock lock(mutex_);
  Trim(0);
}

void UploadFolder::Expire(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stopped_.wait_for(lock, stop, hold_time_ / 10, [&] { return stop.stop_requested(); })) {
    std::vector<std::string> expired;
    for (auto& [id, entry] : entries_) {
      if ((entry.holds == 0 && !entry.inherited) || Clock::now() < entry.used + hold_time_)
        continue;
      entry.holds = 0;
      entry.inherited = false;
      expired.push_back(id);
    }
    for (const std::string& id : expired) Judge(id);
  }
}

UploadFolder::Entry& UploadFolder::Enter(const std::string& id, uint64_t size, bool checked) {
  Entry& entry = entries_[id];
  entry.file = std::make_shared<const StoredFile>(folder_ / id, size, checked);
  entry.used = Clock::now();
  files_.Put(id, entry.file);
  return entry;
}

void UploadFolder::Judge(const std::string& id) {
  const auto found = entries_.find(id);
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  entry.use = jobs_.UseOf(id).value_or(Use::kLiveJob);  // In doubt, it stays.
  if (entry.holds > 0 || entry.inherited) return;
  if (entry.use == Use::kNoJob) {
    Drop(id);
  } else if (entry.use == Use::kEndedJobs) {
    Trim(cache_bytes_);
  }
}

void UploadFolder::Trim(uint64_t bytes) {
  // Each entry also takes some of the server's memory.
  constexpr size_t kMostCachedFiles = 10'000;
  std::vector<std::pair<Clock::time_point, std::string>> cached;
  uint64_t total = 0;
  for (const auto& [id, entry] : entries_) {
    if (entry.holds > 0 || entry.use != Use::kEndedJobs) continue;
    cached.emplace_back(entry.used, id);
    total += entry.file->size();
  }
  size_t count = cached.size();
  const auto fits = [&] { return total <= bytes && count <= kMostCachedFiles; };
  if (fits()) return;
  std::ranges::sort(cached);
  for (const auto& [used, id] : cached) {
    if (fits()) return;
    // A job may have named it without a hold.
    if (jobs_.UseOf(id).value_or(Use::kLiveJob) == Use::kLiveJob) continue;
    total -= entries_.at(id).file->size();
    --count;
    Drop(id);
  }
}

void UploadFolder::Drop(const std::string& id) {
  files_.Remove(id);
  RemoveAll(folder_ / id).IgnoreError();
  entries_.erase(id);
}

}  // namespace talweg
