#include "worker/files/unpacked_copies.h"

#include <algorithm>
#include <filesystem>
#include <utility>

namespace talweg {

std::shared_ptr<const File> UnpackedCopies::Find(const std::string& digest) {
  const std::scoped_lock lock(mutex_);
  const auto found = copies_.find(digest);
  if (found == copies_.end()) return nullptr;
  found->second.last_use = ++uses_;
  return found->second.file;
}

void UnpackedCopies::Add(const std::string& digest, std::shared_ptr<const File> copy) {
  const std::scoped_lock lock(mutex_);
  const uint64_t size = copy->size();
  if (copies_.try_emplace(digest, Copy{std::move(copy), ++uses_}).second) bytes_ += size;
}

bool UnpackedCopies::MakeRoom(uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  while (true) {
    std::error_code error;
    const auto space = std::filesystem::space(std::filesystem::temp_directory_path(error), error);
    if (!error && bytes_ + bytes <= space.available) return true;
    if (copies_.empty()) return false;
    const auto oldest = std::ranges::min_element(
        copies_, {}, [](const auto& copy) { return copy.second.last_use; });
    bytes_ -= oldest->second.file->size();
    copies_.erase(oldest);
  }
}

void UnpackedCopies::Clear() {
  std::map<std::string, Copy> dropped;  // Deleting a large file is slow, so it outlives the lock.
  const std::scoped_lock lock(mutex_);
  dropped.swap(copies_);
  bytes_ = 0;
}

}  // namespace talweg
