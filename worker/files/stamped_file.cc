#include "worker/files/stamped_file.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <thread>

#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace talweg {
namespace {

using namespace std::chrono_literals;

Stamp::Time TimeOf(const timespec& time) {
  // Nanoseconds in 64 bits reach only so far, and any time can be given to a file.
  constexpr time_t kLatest = 9'000'000'000;
  return Stamp::Time(std::clamp(time.tv_sec, -kLatest, kLatest) * 1s + time.tv_nsec * 1ns);
}

absl::StatusOr<Stamp> StampOf(const Descriptor& file, const std::string& path) {
  struct stat status{};
  if (fstat(file.number(), &status) != 0) return SystemError("read", path);
  return Stamp{.inode = {status.st_dev, status.st_ino},
               .size = static_cast<uint64_t>(status.st_size),
               .modified = TimeOf(status.st_mtim),
               .changed = TimeOf(status.st_ctim)};
}

}  // namespace

absl::Status ChangedDuringJob(const std::string& path) {
  return absl::FailedPreconditionError(
      fmt::format("{} has changed since the job started", Printable(path)));
}

absl::StatusOr<std::shared_ptr<const StampedFile>> StampedFile::Open(const DataRoot& root,
                                                                     const std::string& path,
                                                                     std::stop_token stop) {
  ASSIGN_OR_RETURN(DataRoot::Entry entry, root.Open(path));
  if (entry.is_folder) return absl::NotFoundError(Printable(path) + " is a folder");
  ASSIGN_OR_RETURN(const Stamp stamp, StampOf(entry.descriptor, path));
  return std::shared_ptr<const StampedFile>(
      new StampedFile(path, std::move(entry.descriptor), stamp, std::move(stop)));
}

StampedFile::StampedFile(std::string path, Descriptor descriptor, Stamp stamp, std::stop_token stop)
    : path_(std::move(path)),
      descriptor_(std::move(descriptor)),
      stamp_(std::move(stamp)),
      stop_(std::move(stop)) {}

absl::Status StampedFile::Read(uint64_t offset, std::span<char> out) const {
  if (stop_.stop_requested()) return absl::CancelledError();
  absl::Status read = descriptor_.ReadAt(offset, out, path_);
  // Looking afterwards also catches a change during the read.
  ASSIGN_OR_RETURN(const Stamp now, StampOf(descriptor_, path_));
  return now == stamp_ ? read : ChangedDuringJob(path_);
}

// Each machine numbers its devices in its own way, so the file system's own id stands in.
std::string StampedFile::SharedName() const {
  struct statvfs system{};
  const auto changed = stamp_.changed.time_since_epoch();
  if (changed % 1us == 0s || fstatvfs(descriptor_.number(), &system) != 0) return "";
  Digest digest;
  digest.Add(fmt::format("{} {} {} {} {}", system.f_fsid, stamp_.inode.second, stamp_.size,
                         stamp_.modified.time_since_epoch().count(), changed.count()));
  return digest.Text();
}

void StampedFile::AwaitNextTick() const {
  const bool whole_seconds = stamp_.changed.time_since_epoch() % 1s == 0s;
  const std::chrono::nanoseconds tick = whole_seconds ? 2s : 20ms;
  const std::chrono::nanoseconds age = std::chrono::system_clock::now() - stamp_.changed;
  if (std::chrono::abs(age) < tick) std::this_thread::sleep_for(tick - age);
}

}  // namespace talweg
