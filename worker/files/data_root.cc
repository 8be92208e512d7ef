#include "worker/files/data_root.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <deque>
#include <optional>
#include <span>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/link/worker_path.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;
using Steps = std::deque<fs::path>;

constexpr int kMostLinks = 40;  // As in the kernel.

Steps StepsOf(const fs::path& path) {
  Steps steps(path.begin(), path.end());
  std::erase_if(steps, [](const fs::path& step) { return step.empty() || step == "."; });
  return steps;
}

// The steps from the root to an absolute `target`, if it starts with one of the root's spellings.
std::optional<Steps> StepsFromRoot(const fs::path& target, std::span<const fs::path> spellings) {
  const Steps steps = StepsOf(target);
  for (const fs::path& spelling : spellings) {
    const Steps root = StepsOf(spelling);
    const auto [in_root, rest] = std::ranges::mismatch(root, steps);
    if (in_root == root.end()) return Steps(rest, steps.end());
  }
  return std::nullopt;
}

absl::Status Unreadable(const std::string& path) {
  const bool absent = errno == ENOENT || errno == ENOTDIR;
  return SystemError("read", path,
                     absent ? absl::StatusCode::kNotFound : absl::StatusCode::kInvalidArgument);
}

absl::Status Outside(const std::string& path) {
  return BadInput("{} leads out of --data-root through a link", Printable(path));
}

absl::Status Irregular(const std::string& path) {
  return BadInput("{} is neither a regular file nor a folder", Printable(path));
}

// `name` has just been seen to be a file or a folder, but may have been replaced since.
absl::StatusOr<DataRoot::Entry> OpenForReading(int folder, const char* name,
                                               const std::string& path) {
  Descriptor file(openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat status{};
  if (!file.is_open() || fstat(file.number(), &status) != 0) return Unreadable(path);
  if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) return Irregular(path);
  return DataRoot::Entry{std::move(file), S_ISDIR(status.st_mode)};
}

}  // namespace

absl::StatusOr<DataRoot> DataRoot::At(const fs::path& folder) {
  Descriptor descriptor(open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!descriptor.is_open()) {
    return SystemError("use the --data-root", folder.native(), absl::StatusCode::kInvalidArgument);
  }
  std::error_code error;
  std::vector spellings = {fs::canonical(folder, error)};
  if (!error) spellings.push_back(fs::absolute(folder, error));
  if (error) {
    return BadInput("cannot use the --data-root {}: {}", Printable(folder.native()),
                    error.message());
  }
  return DataRoot(std::move(descriptor), std::move(spellings));
}

absl::StatusOr<DataRoot::Entry> DataRoot::Open(const std::string& path) const {
  ASSIGN_OR_RETURN(const std::string normal, NormalWorkerPath(path));
  std::vector<Descriptor> trail;  // The folders between the root and the next step.
  const auto here = [&] { return (trail.empty() ? folder_ : trail.back()).number(); };
  int links = 0;
  for (Steps steps = StepsOf(normal); !steps.empty();) {
    const fs::path step = std::move(steps.front());
    steps.pop_front();
    if (step == "..") {
      if (trail.empty()) return Outside(path);
      trail.pop_back();
      continue;
    }
    Descriptor next(openat(here(), step.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    struct stat status{};
    if (!next.is_open() || fstat(next.number(), &status) != 0) return Unreadable(path);
    if (S_ISDIR(status.st_mode)) {
      trail.push_back(std::move(next));
    } else if (S_ISLNK(status.st_mode)) {
      if (++links > kMostLinks) return BadInput("{} has too many links", Printable(path));
      std::string target(PATH_MAX, '\0');
      const ssize_t size = readlinkat(next.number(), "", target.data(), target.size());
      if (size < 0) return Unreadable(path);
      target.resize(size);
      const bool absolute = target.starts_with('/');
      const std::optional more = absolute ? StepsFromRoot(target, spellings_) : StepsOf(target);
      if (!more) return Outside(path);
      if (absolute) trail.clear();
      steps.insert(steps.begin(), more->begin(), more->end());
    } else if (!steps.empty()) {
      errno = ENOTDIR;
      return Unreadable(path);
    } else {
      return S_ISREG(status.st_mode) ? OpenForReading(here(), step.c_str(), path) : Irregular(path);
    }
  }
  return OpenForReading(here(), ".", path);
}

}  // namespace talweg
