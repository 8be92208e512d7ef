#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "common/data/files/file.h"

namespace talweg {

// Unpacked copies of compressed files, by their digests, in nameless files in $TMPDIR. Together
// they take at most half of the room that there would be without them. Thread-safe.
class UnpackedCopies {
 public:
  // Null if there is none.
  std::shared_ptr<const File> Find(const std::string& digest);
  void Add(const std::string& digest, std::shared_ptr<const File> copy);
  // For a copy that is being written and has `bytes` so far. Drops those that were used longest
  // ago, and returns false if even dropping all does not do.
  bool MakeRoom(uint64_t bytes);
  // Those who hold a copy can go on reading it.
  void Clear();

 private:
  struct Copy {
    std::shared_ptr<const File> file;
    uint64_t last_use = 0;
  };

  std::mutex mutex_;
  std::map<std::string, Copy> copies_;
  uint64_t bytes_ = 0;
  uint64_t uses_ = 0;
};

}  // namespace talweg
