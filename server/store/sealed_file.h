#pragma once

#include <filesystem>
#include <iosfwd>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

// A file with a version before its content and a checksum after it. docs/storage.md has the bytes.
namespace talweg {

// Replaces `path` all at once. It fails if the disk does, or if `write` leaves the stream bad.
absl::Status WriteSealed(const std::filesystem::path& path,
                         absl::FunctionRef<void(std::ostream&)> write);

// A stream at the start of the content, which has been checked. DataLoss if it is not sound, and
// Unavailable if the system fails to read it. Later the stream may throw std::ios_base::failure.
absl::StatusOr<std::unique_ptr<std::istream>> OpenSealed(const std::filesystem::path& path);

}  // namespace talweg
