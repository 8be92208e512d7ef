#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace talweg {

// Appends bytes to the file being written.
using AppendBytes = absl::FunctionRef<absl::Status(std::string_view)>;

// Replaces `path` with what `write` appends, durably and all at once. After any failure or crash
// the earlier file is as it was. A device or a pipe, which cannot be replaced, is written in place.
// So is one of this process's descriptors, from where it stands.
absl::Status WriteAtomically(const std::filesystem::path& path,
                             absl::FunctionRef<absl::Status(AppendBytes)> write,
                             mode_t mode = 0666);

// The descriptor of this process that a path such as /dev/stdout or /dev/fd/3 leads to.
std::optional<int> DescriptorNamedBy(std::filesystem::path path);

// Makes a folder's new names durable. Some file systems cannot, and the files are whole either way.
void SyncFolder(const std::filesystem::path& path);

}  // namespace talweg
