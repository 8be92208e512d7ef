#pragma once

#include <chrono>
#include <condition_variable>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "common/base/atomic_file.h"
#include "common/data/files/file_store.h"
#include "server/store/job_table.h"

namespace talweg {

struct UploadLimits {
  // For the files that only ended jobs have used. By default a tenth of the file system.
  std::optional<uint64_t> cache_bytes;
  // A client may die between uploading and submitting. This is long enough for the last of a job's
  // many files to cross a slow line.
  std::chrono::milliseconds hold_time = std::chrono::hours(6);
};

// The uploaded files, each named by the digest of its content. A file stays while a submission
// holds it or a live job uses it. If only ended jobs do, it stays as long as there is room, and
// spares the next job an upload. Thread-safe.
class UploadFolder {
 public:
  // `folder` exists. `jobs` outlives this object.
  UploadFolder(std::filesystem::path folder, const JobTable& jobs, const UploadLimits& limits);

  FileStore& files() { return files_; }

  // Both return the file's id and take a hold on it.
  absl::StatusOr<std::string> Add(absl::FunctionRef<absl::Status(AppendBytes)> write);
  absl::StatusOr<std::string> Find(const std::string& digest);
  void Release(const std::string& id);
  // Takes note that the jobs which use this file have changed.
  void Review(const std::string& id);
  // Drops all that is only cached.
  void MakeRoom();

 private:
  using Clock = std::chrono::steady_clock;
  class StoredFile;

  struct Entry {
    std::shared_ptr<const StoredFile> file;
    Clock::time_point used = Clock::now();
    int holds = 0;
    // It was there at the start, and a client that has outlived the last server may still name it.
    bool inherited = false;
    JobTable::Use use = JobTable::Use::kLiveJob;
  };

  void Expire(const std::stop_token& stop);
  // These need the lock.
  Entry& Enter(const std::string& id, uint64_t size, bool checked);
  void Judge(const std::string& id);
  void Trim(uint64_t bytes);
  void Drop(const std::string& id);

  const std::filesystem::path folder_;
  const JobTable& jobs_;
  const uint64_t cache_bytes_;
  const Clock::duration hold_time_;
  FileStore files_;
  std::mutex mutex_;
  std::condition_variable_any stopped_;
  std::map<std::string, Entry> entries_;
  std::jthread expiry_;
};

}  // namespace talweg
