#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/data/file.h"

namespace talweg {

struct NamedFile {
  std::string name;  // Printable.
  std::shared_ptr<const File> file;
};

// The files that DATA arguments stand for, in order: files, folders, patterns, pipes and "-".
// Those that are compressed come unpacked.
absl::StatusOr<std::vector<NamedFile>> OpenInputs(std::span<const std::string> paths);

std::shared_ptr<const File> MemoryFile(std::string content);

}  // namespace talweg
