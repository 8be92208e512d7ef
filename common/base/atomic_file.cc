#include "common/base/atomic_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <random>
#include <string>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;

absl::Status WriteError(const fs::path& path) {
  const std::string cause = std::generic_category().message(errno);
  return absl::InternalError(fmt::format("cannot write {}: {}", Printable(path.native()), cause));
}

absl::Status WriteTo(int file, const fs::path& path,
                     absl::FunctionRef<absl::Status(AppendBytes)> write) {
  return write([&](std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t written = ::write(file, bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) return WriteError(path);
      if (written > 0) bytes.remove_prefix(written);
    }
    return absl::OkStatus();
  });
}

}  // namespace

std::optional<int> DescriptorNamedBy(fs::path path) {
  constexpr int kMostLinks = 40;  // As in Linux.
  std::error_code error;
  // Link by link, because the last one leads on to the descriptor's file.
  for (int links = 0; links < kMostLinks && !error; ++links) {
    const std::string name = path.filename().string();
    const char* const end = name.data() + name.size();
    int number = 0;
    if (const auto parsed = std::from_chars(name.data(), end, number);
        parsed.ec == std::errc() && parsed.ptr == end) {
      const fs::path folder = fs::canonical(path.parent_path(), error);
      if (!error && folder == fs::canonical("/proc/self/fd", error)) return number;
    }
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return std::nullopt;
}

void SyncFolder(const fs::path& path) {
  const int folder = open(path.empty() ? "." : path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

absl::Status WriteAtomically(const fs::path& path,
                             absl::FunctionRef<absl::Status(AppendBytes)> write, mode_t mode) {
  if (const std::optional<int> descriptor = DescriptorNamedBy(path)) {
    return WriteTo(*descriptor, path, write);
  }
  std::error_code error;
  const fs::file_status existing = fs::status(path, error);
  const bool replaces = fs::is_regular_file(existing);
  const bool in_place = fs::exists(existing) && !replaces;
  // A link keeps pointing at the file, and the file grants nobody more than it did.
  const fs::path target = replaces ? fs::canonical(path, error) : path;
  if (replaces) mode &= static_cast<mode_t>(existing.permissions());
  const fs::path draft = target.parent_path() / fmt::format(".talweg-{:x}", std::random_device()());

  const int file = in_place ? open(path.c_str(), O_WRONLY | O_CLOEXEC)
                            : open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (file < 0) return WriteError(path);
  const absl::Cleanup tidy = [&] {
    close(file);
    unlink(draft.c_str());
  };
  RETURN_IF_ERROR(WriteTo(file, path, write));
  if (in_place) return absl::OkStatus();
  if (fsync(file) != 0 || rename(draft.c_str(), target.c_str()) != 0) return WriteError(path);
  SyncFolder(target.parent_path());
  return absl::OkStatus();
}

}  // namespace talweg
