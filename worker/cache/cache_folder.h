#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "worker/storage/block_file.h"

namespace talweg {

// The folder of a cache, which any number of threads and processes may share. Whoever uses a file
// holds a shared flock on it, and so a file that can be locked exclusively is free to go.
class CacheFolder {
 public:
  // Smaller entries cost more in inodes and scans than their size says, so they have a count too.
  static constexpr uint64_t kSmallEntryBytes = 64 << 10;

  struct Usage {
    void Add(uint64_t entry_bytes);
    bool Within(const Usage& most) const { return bytes <= most.bytes && small <= most.small; }

    uint64_t bytes = 0;
    uint64_t small = 0;
  };
  struct Entry {
    std::string key;
    uint64_t bytes;
    int64_t last_use;
  };

  explicit CacheFolder(std::filesystem::path path) : path_(std::move(path)) {}

  // Creates the folder too. If the disk fills up, the file takes the room of unused entries.
  absl::StatusOr<std::shared_ptr<BlockFile>> CreateFile() const;
  std::filesystem::path PathOf(const std::string& key) const;

  // Locks the entry and counts as a use of it. Null if there is none.
  std::shared_ptr<BlockFile> Use(const std::string& key) const;
  // Does neither.
  Descriptor Peek(const std::string& key) const;
  void Remove(const std::string& key) const;

  // The least recently used come first. It also removes the drafts of processes that have died.
  std::vector<Entry> List() const;
  // Removes unused entries until the rest are within `most`, and returns what they take.
  Usage Trim(const Usage& most) const;

  // Of the disk that the folder is on, or will be on.
  std::filesystem::space_info Space() const;

 private:
  void Free(uint64_t bytes) const;

  std::filesystem::path path_;
};

}  // namespace talweg
