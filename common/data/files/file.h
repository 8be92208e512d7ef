#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"

namespace talweg {

// Bytes that can be read at any offset, by any number of threads.
class File {
 public:
  virtual ~File() = default;
  virtual uint64_t size() const = 0;
  // Fills all of `out`, or fails.
  virtual absl::Status Read(uint64_t offset, std::span<char> out) const = 0;
};

// Finds a job's files, wherever they are. Thread-safe.
class FileSource {
 public:
  virtual ~FileSource() = default;
  // `size` is what the file had when the job started.
  virtual absl::StatusOr<std::shared_ptr<const File>> Open(const std::string& id,
                                                           uint64_t size) const = 0;
};

}  // namespace talweg
