#include "worker/cache/cache_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>

namespace talweg {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".shard";

// Neither a link nor a pipe that has strayed into the folder leads it astray.
Descriptor OpenToRead(const fs::path& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
}

bool RemoveIfUnused(const fs::path& path) {
  const Descriptor file = OpenToRead(path);
  if (file.is_open() && flock(file.number(), LOCK_EX | LOCK_NB) != 0) return false;
  return unlink(path.c_str()) == 0;
}

void MakePrivateFolders(const fs::path& path) {
  if (mkdir(path.c_str(), 0700) == 0 || errno != ENOENT || !path.has_parent_path()) return;
  MakePrivateFolders(path.parent_path());
  mkdir(path.c_str(), 0700);
}

}  // namespace

void CacheFolder::Usage::Add(uint64_t entry_bytes) {
  bytes += entry_bytes;
  small += entry_bytes < kSmallEntryBytes ? 1 : 0;
}

absl::StatusOr<std::shared_ptr<BlockFile>> CacheFolder::CreateFile() const {
  MakePrivateFolders(path_);
  return BlockFile::Create(path_, [*this](uint64_t bytes) { Free(bytes); });
}

fs::path CacheFolder::PathOf(const std::string& key) const {
  return path_ / (key + std::string(kExtension));
}

Descriptor CacheFolder::Peek(const std::string& key) const { return OpenToRead(PathOf(key)); }

std::shared_ptr<BlockFile> CacheFolder::Use(const std::string& key) const {
  Descriptor file = Peek(key);
  if (!file.is_open()) return nullptr;
  flock(file.number(), LOCK_SH | LOCK_NB);  // If it is being evicted, it can still be read.
  // The time that the kernel would choose is too coarse to order uses.
  std::array<timespec, 2> now{};
  clock_gettime(CLOCK_REALTIME, now.data());
  now[1] = now[0];
  futimens(file.number(), now.data());
  return std::make_shared<BlockFile>(std::move(file), path_);
}

void CacheFolder::Remove(const std::string& key) const { unlink(PathOf(key).c_str()); }

std::vector<CacheFolder::Entry> CacheFolder::List() const {
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator at(path_, error); at != fs::directory_iterator();
       at.increment(error)) {
    const fs::path& path = at->path();
    if (path.filename().native().starts_with(BlockFile::kDraftPrefix)) RemoveIfUnused(path);
    struct stat facts{};
    if (path.extension() != kExtension || lstat(path.c_str(), &facts) != 0) continue;
    entries.push_back({path.stem(), static_cast<uint64_t>(facts.st_size),
                       facts.st_mtim.tv_sec * 1'000'000'000 + facts.st_mtim.tv_nsec});
  }
  std::ranges::sort(entries, {}, &Entry::last_use);
  return entries;
}

CacheFolder::Usage CacheFolder::Trim(const Usage& most) const {
  const std::vector entries = List();
  Usage usage;
  for (const Entry& entry : entries) usage.Add(entry.bytes);
  for (const Entry& entry : entries) {
    const bool small = entry.bytes < kSmallEntryBytes;
    const bool helps = usage.bytes > most.bytes || (small && usage.small > most.small);
    if (!helps || !RemoveIfUnused(PathOf(entry.key))) continue;
    usage.bytes -= entry.bytes;
    usage.small -= small ? 1 : 0;
  }
  return usage;
}

void CacheFolder::Free(uint64_t bytes) const {
  uint64_t freed = 0;
  for (const Entry& entry : List()) {
    if (freed < bytes && RemoveIfUnused(PathOf(entry.key))) freed += entry.bytes;
  }
}

fs::space_info CacheFolder::Space() const {
  std::error_code error;
  for (fs::path path = fs::absolute(path_, error);; path = path.parent_path()) {
    const fs::space_info space = fs::space(path, error);
    if (!error) return space;
    if (!path.has_relative_path()) return {};
  }
}

}  // namespace talweg
