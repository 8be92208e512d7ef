#include "server/access/state_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "common/base/status.h"
#include "common/base/text.h"

namespace talweg {

namespace fs = std::filesystem;

absl::StatusOr<StateLock> StateLock::ForServer(const fs::path& directory) {
  return Take(directory, ".server.lock", LOCK_EX | LOCK_NB);
}

absl::StatusOr<StateLock> StateLock::ForCredentials(const fs::path& directory) {
  return Take(directory, ".credentials.lock", LOCK_EX);
}

StateLock::~StateLock() {
  if (file_ >= 0) close(file_);
}

absl::StatusOr<StateLock> StateLock::Take(const fs::path& directory, const char* name,
                                          int operation) {
  const auto unusable = [&](const std::string& cause) {
    return absl::FailedPreconditionError(
        fmt::format("cannot use the state directory {}: {}", Printable(directory.native()), cause));
  };
  std::error_code error;
  if (fs::create_directories(directory, error)) {
    fs::permissions(directory, fs::perms::owner_all, error);
  }
  if (error) return unusable(error.message());

  StateLock lock(open((directory / name).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (lock.file_ >= 0 && flock(lock.file_, operation) == 0) return lock;
  return unusable(errno == EWOULDBLOCK ? "another talweg-server is using it"
                                       : std::generic_category().message(errno));
}

}  // namespace talweg
