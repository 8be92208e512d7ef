#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/data/files/file.h"

namespace talweg {

struct NamedFile {
  std::string name;  // Printable.
  std::shared_ptr<const File> file;
};

// Standard input can be read only once.
absl::Status RefuseStandardInputTwice(std::span<const std::string> paths);

// The files that DATA arguments stand for, in order: files, folders, patterns, pipes and "-".
// Those that are compressed come unpacked.
absl::StatusOr<std::vector<NamedFile>> OpenInputs(std::span<const std::string> paths);

// The same for an argument that must stand for one file. `what` is like "a talweg model".
absl::StatusOr<NamedFile> OpenOneInput(const std::string& path, std::string_view what);

std::shared_ptr<const File> MemoryFile(std::string content);

}  // namespace talweg
