#include "worker/files/listing.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <set>
#include <utility>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/format.h"
#include "common/link/worker_path.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;

// Links can make a pattern's matches grow exponentially with its length.
constexpr size_t kMostPaths = 1'000'000;

fs::path Join(const fs::path& folder, const fs::path& name) {
  return folder == "." ? name : folder / name;
}

// Sorted, and without "." and "..".
absl::StatusOr<std::set<std::string>> NamesIn(Descriptor&& opened, const std::string& path) {
  const Descriptor folder = std::move(opened);  // So that a deep tree needs few descriptors.
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(
      fdopendir(fcntl(folder.number(), F_DUPFD_CLOEXEC, 0)), closedir);
  if (stream == nullptr) return SystemError("read", path);
  std::set<std::string> names;
  while (true) {
    errno = 0;
    const dirent* entry = readdir(stream.get());
    if (entry == nullptr) break;
    names.insert(entry->d_name);
  }
  if (errno != 0) return SystemError("read", path);
  names.erase(".");
  names.erase("..");
  return names;
}

class Lister {
 public:
  Lister(const DataRoot& root, const std::stop_token& stop) : root_(root), stop_(stop) {}

  absl::StatusOr<std::vector<std::string>> List(const fs::path& path) && {
    if (!absl::IsNotFound(root_.Open(path).status())) {
      RETURN_IF_ERROR(Add(path));
    } else if (IsPattern(path.native())) {
      RETURN_IF_ERROR(AddMatches(".", path.begin(), path.end()));
    }
    return std::move(files_);
  }

 private:
  absl::StatusOr<DataRoot::Entry> Open(const fs::path& path) {
    if (stop_.stop_requested()) return absl::CancelledError();
    if (++opened_ > kMostPaths) {
      return BadInput("a folder or pattern has more paths than the limit of {}", kMostPaths);
    }
    return root_.Open(path);
  }

  absl::Status Add(const fs::path& path) {
    absl::StatusOr<DataRoot::Entry> entry = Open(path);
    // A link to nothing may well stand for rows that the user counts on.
    if (absl::IsNotFound(entry.status())) return BadInput("{}", MessageOf(entry.status()));
    RETURN_IF_ERROR(entry.status());
    if (!entry->is_folder) {
      files_.push_back(path);
      return absl::OkStatus();
    }
    struct stat status{};
    if (fstat(entry->descriptor.number(), &status) != 0) return SystemError("read", path.native());
    if (!folders_.emplace(status.st_dev, status.st_ino).second) return absl::OkStatus();
    ASSIGN_OR_RETURN(const auto names, NamesIn(std::move(entry->descriptor), path));
    for (const std::string& name : names) {
      if (!StandsBesideData(name)) RETURN_IF_ERROR(Add(Join(path, name)));
    }
    return absl::OkStatus();
  }

  // `path` has matched the pattern up to `step`.
  absl::Status AddMatches(const fs::path& path, fs::path::iterator step, fs::path::iterator end) {
    if (step == end) return Add(path);
    absl::StatusOr<DataRoot::Entry> entry = Open(path);
    if (absl::IsNotFound(entry.status())) return absl::OkStatus();
    RETURN_IF_ERROR(entry.status());
    if (!entry->is_folder) return absl::OkStatus();
    ASSIGN_OR_RETURN(const auto names, NamesIn(std::move(entry->descriptor), path));
    for (const std::string& name : names) {
      if (fnmatch(step->c_str(), name.c_str(), FNM_PERIOD) != 0) continue;
      RETURN_IF_ERROR(AddMatches(Join(path, name), std::next(step), end));
    }
    return absl::OkStatus();
  }

  const DataRoot& root_;
  const std::stop_token& stop_;
  size_t opened_ = 0;
  std::set<std::pair<dev_t, ino_t>> folders_;  // A link may lead to one a second time.
  std::vector<std::string> files_;
};

}  // namespace

absl::StatusOr<std::vector<std::string>> ListFiles(const DataRoot& root, const std::string& path,
                                                   const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::string normal, NormalWorkerPath(path));
  return Lister(root, stop).List(normal);
}

}  // namespace talweg
