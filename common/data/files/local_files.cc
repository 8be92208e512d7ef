#include "common/data/files/local_files.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>
#include <tuple>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "common/base/atomic_file.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/files/descriptor.h"
#include "common/data/files/spooled_file.h"
#include "common/data/files/unpack.h"
#include "common/data/format.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;

absl::Status Unreadable(std::string_view path) {
  return SystemError("read", path, absl::StatusCode::kInvalidArgument);
}

// Opens its file for each read, so that a data set of any number of files needs few descriptors.
class DiskFile : public File {
 public:
  DiskFile(std::string path, const struct stat& status)
      : path_(std::move(path)), size_(status.st_size), modified_(status.st_mtim) {}

  uint64_t size() const override { return size_; }

  absl::Status Read(uint64_t offset, std::span<char> out) const override {
    const Descriptor file(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file.is_open()) return SystemError("read", path_);
    absl::Status read = file.ReadAt(offset, out, path_);
    // Looking afterwards also catches a change during the read.
    struct stat now{};
    if (fstat(file.number(), &now) != 0) return SystemError("read", path_);
    if (std::tie(now.st_size, now.st_mtim.tv_sec, now.st_mtim.tv_nsec) !=
        std::tie(size_, modified_.tv_sec, modified_.tv_nsec)) {
      return absl::FailedPreconditionError(Printable(path_) + " changed while it was being read");
    }
    return read;
  }

 private:
  std::string path_;
  off_t size_;
  timespec modified_;
};

class StringFile : public File {
 public:
  explicit StringFile(std::string content) : content_(std::move(content)) {}

  uint64_t size() const override { return content_.size(); }

  absl::Status Read(uint64_t offset, std::span<char> out) const override {
    if (offset > size() || out.size() > size() - offset) {
      return absl::OutOfRangeError("read past the end of a file");
    }
    content_.copy(out.data(), out.size(), offset);
    return absl::OkStatus();
  }

 private:
  std::string content_;
};

// A stream can be read only once and in order, so it is copied to disk.
absl::Status AddStream(int stream, std::string_view name, std::vector<NamedFile>& files) {
  ASSIGN_OR_RETURN(const std::shared_ptr<SpooledFile> copy, SpooledFile::CreateTemporary());
  std::vector<char> buffer(size_t{1} << 18);
  while (const ssize_t count = read(stream, buffer.data(), buffer.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return Unreadable(name);
    RETURN_IF_ERROR(copy->Append({buffer.data(), static_cast<size_t>(count)}));
  }
  files.push_back({Printable(name), copy});
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> ListFolder(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (!StandsBesideData(entry->path().filename().native())) paths.push_back(entry->path());
  }
  if (error) return BadInput("cannot read {}: {}", Printable(folder), error.message());
  std::ranges::sort(paths);
  return paths;
}

// Those that one argument has led to. A link such as `latest` may lead to one again.
using SeenFolders = std::set<std::pair<dev_t, ino_t>>;

absl::Status AddPath(const std::string& path, SeenFolders& seen, std::vector<NamedFile>& files) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file.is_open() || fstat(file.number(), &status) != 0) return Unreadable(path);
  if (S_ISDIR(status.st_mode)) {
    if (!seen.emplace(status.st_dev, status.st_ino).second) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::vector<std::string> entries, ListFolder(path));
    for (const std::string& entry : entries) RETURN_IF_ERROR(AddPath(entry, seen, files));
    return absl::OkStatus();
  }
  if (!S_ISREG(status.st_mode)) return AddStream(file.number(), path, files);
  files.push_back({Printable(path), std::make_shared<DiskFile>(path, status)});
  return absl::OkStatus();
}

// A pattern reaches the program when it is quoted, or when no shell is involved.
absl::Status AddPathOrPattern(const std::string& path, std::vector<NamedFile>& files) {
  SeenFolders seen;
  if (!IsPattern(path) || access(path.c_str(), F_OK) == 0) {
    return AddPath(path, seen, files);
  }
  glob_t matches{};
  const absl::Cleanup free_matches = [&] { globfree(&matches); };
  if (glob(path.c_str(), 0, nullptr, &matches) != 0) {
    return BadInput("no file matches {}", Printable(path));
  }
  for (const char* match : std::span(matches.gl_pathv, matches.gl_pathc)) {
    RETURN_IF_ERROR(AddPath(match, seen, files));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RefuseStandardInputTwice(std::span<const std::string> paths) {
  const auto names_it = [](const std::string& path) {
    return path == "-" || DescriptorNamedBy(path) == STDIN_FILENO;
  };
  if (std::ranges::count_if(paths, names_it) > 1) {
    return BadInput("standard input (-) is named twice");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<NamedFile>> OpenInputs(std::span<const std::string> paths) {
  RETURN_IF_ERROR(RefuseStandardInputTwice(paths));
  std::vector<NamedFile> files;
  for (const std::string& path : paths) {
    const size_t before = files.size();
    RETURN_IF_ERROR(path == "-" ? AddStream(STDIN_FILENO, "standard input", files)
                                : AddPathOrPattern(path, files));
    if (files.size() == before) {
      return BadInput("the folder {} has no data files (names that start with _ or . are skipped)",
                      Printable(path));
    }
  }
  RETURN_IF_ERROR(UnpackAll(files));
  return files;
}

absl::StatusOr<NamedFile> OpenOneInput(const std::string& path, std::string_view what) {
  if (std::error_code error; fs::is_directory(path, error)) {
    return BadInput("{} is a folder, not {}", Printable(path), what);
  }
  ASSIGN_OR_RETURN(const std::vector<NamedFile> files, OpenInputs({&path, 1}));
  if (files.size() > 1) {
    return BadInput("{} matches {} files, but {} is one file", Printable(path), files.size(), what);
  }
  return files.front();
}

std::shared_ptr<const File> MemoryFile(std::string content) {
  return std::make_shared<StringFile>(std::move(content));
}

}  // namespace talweg
