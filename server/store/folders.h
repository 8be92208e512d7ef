#pragma once

#include <filesystem>
#include <vector>

#include "absl/status/status.h"

namespace talweg {

// Makes a folder for its owner alone, durably, unless it is there.
absl::Status MakePrivateFolder(const std::filesystem::path& folder);

// Empty if the folder cannot be read.
std::vector<std::filesystem::path> EntriesOf(const std::filesystem::path& folder);

// Unavailable if the folder is there and cannot be read.
absl::Status CheckListable(const std::filesystem::path& folder);

// Removes a file or a whole folder, if it is there.
absl::Status RemoveAll(const std::filesystem::path& path);

// Removes what a crash has left of files that were being written. Their names start with a dot.
void RemoveDrafts(const std::filesystem::path& folder);

}  // namespace talweg
