#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "common/data/file_store.h"
#include "talweg/v1/job.pb.h"

namespace talweg {

// Files that have been uploaded and that no job has taken yet. Thread-safe.
class Uploads {
 public:
  using Clock = std::chrono::steady_clock;

  // A client may die between uploading and submitting, so a file waits for `lifetime` only.
  // `files` outlives this object.
  Uploads(FileStore& files, Clock::duration lifetime);

  // Returns the file's id in `files`.
  std::string Add(std::shared_ptr<const File> file);

  // Hands over the uploads that `spec` names. If one is not waiting here, the others are dropped.
  absl::Status Claim(const v1::JobSpec& spec);

 private:
  void DropExpired(const std::stop_token& stop);

  FileStore& files_;
  const Clock::duration lifetime_;
  std::mutex mutex_;
  std::condition_variable_any stopped_;
  std::map<std::string, Clock::time_point> expiry_;
  std::jthread sweeper_;
};

}  // namespace talweg
