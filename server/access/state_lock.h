#pragma once

#include <filesystem>
#include <utility>

#include "absl/status/statusor.h"

namespace talweg {

// A lock in a state directory, which is made if need be. It ends with this object or with the
// process, however that ends.
class StateLock {
 public:
  // Held for a server's whole life. Fails at once if another server has it.
  static absl::StatusOr<StateLock> ForServer(const std::filesystem::path& directory);
  // Held while credentials are written. Waits its turn.
  static absl::StatusOr<StateLock> ForCredentials(const std::filesystem::path& directory);

  StateLock(StateLock&& other) noexcept : file_(std::exchange(other.file_, -1)) {}
  ~StateLock();

 private:
  explicit StateLock(int file) : file_(file) {}

  static absl::StatusOr<StateLock> Take(const std::filesystem::path& directory, const char* name,
                                        int operation);

  int file_;
};

}  // namespace talweg
