#include "common/data/files/file_store.h"

#include <utility>

#include "common/base/random_id.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace talweg {

std::string FileStore::Add(std::shared_ptr<const File> file) {
  std::string id = RandomId();
  Put(id, std::move(file));
  return id;
}

void FileStore::Put(const std::string& id, std::shared_ptr<const File> file) {
  const std::scoped_lock lock(mutex_);
  files_[id] = std::move(file);
}

absl::StatusOr<std::shared_ptr<const File>> FileStore::Find(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = files_.find(id);
  if (found == files_.end()) return absl::NotFoundError("there is no file " + Quoted(id));
  return found->second;
}

void FileStore::Remove(const std::string& id) {
  std::shared_ptr<const File> file;  // Deleting a large file is slow, so it outlives the lock.
  const std::scoped_lock lock(mutex_);
  if (auto entry = files_.extract(id)) file = std::move(entry.mapped());
}

absl::StatusOr<std::shared_ptr<const File>> FileStore::Open(const std::string& id,
                                                            uint64_t size) const {
  ASSIGN_OR_RETURN(std::shared_ptr<const File> file, Find(id));
  if (file->size() != size) {
    return absl::FailedPreconditionError(
        fmt::format("file {} has {} bytes, not {}", Quoted(id), file->size(), size));
  }
  return file;
}

}  // namespace talweg
