#pragma once

#include <sys/types.h>

#include <chrono>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>

#include "common/data/files/file.h"
#include "worker/files/data_root.h"

namespace talweg {

// What any write to a file changes. A program can set the time of modification back, but not the
// time of change.
struct Stamp {
  using Inode = std::pair<dev_t, ino_t>;
  using Time = std::chrono::system_clock::time_point;

  bool operator==(const Stamp&) const = default;

  Inode inode;
  uint64_t size = 0;
  Time modified;
  Time changed;
};

// The error for a file that is not what it was.
absl::Status ChangedDuringJob(const std::string& path);

// A file below the data root as it was when it was opened: once it changes, every read fails.
class StampedFile final : public File {
 public:
  // NotFound for a folder too. Reads fail once `stop` is requested.
  static absl::StatusOr<std::shared_ptr<const StampedFile>> Open(const DataRoot& root,
                                                                 const std::string& path,
                                                                 std::stop_token stop);

  uint64_t size() const override { return stamp_.size; }
  absl::Status Read(uint64_t offset, std::span<char> out) const override;

  const std::string& path() const { return path_; }
  const Stamp& stamp() const { return stamp_; }
  // The same on every machine that sees this very file. Empty if its times are too coarse to tell
  // it from a copy.
  std::string SharedName() const;
  // The clock of a file system ticks, and a second write within one tick leaves the stamp as it
  // is. What is read after this has returned goes with the stamp for good.
  void AwaitNextTick() const;

 private:
  StampedFile(std::string path, Descriptor descriptor, Stamp stamp, std::stop_token stop);

  const std::string path_;
  const Descriptor descriptor_;
  const Stamp stamp_;
  const std::stop_token stop_;
};

}  // namespace talweg
