#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "common/data/files/file.h"

namespace talweg {

// The files that a process offers to its jobs, by their ids. Thread-safe.
class FileStore : public FileSource {
 public:
  std::string Add(std::shared_ptr<const File> file);
  // Under an id of the caller's choice, in place of any file that has it.
  void Put(const std::string& id, std::shared_ptr<const File> file);
  // NotFound for an unknown id.
  absl::StatusOr<std::shared_ptr<const File>> Find(const std::string& id) const;
  // Those who still hold the file can go on reading it.
  void Remove(const std::string& id);

  absl::StatusOr<std::shared_ptr<const File>> Open(const std::string& id,
                                                   uint64_t size) const override;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const File>> files_;
};

}  // namespace talweg
