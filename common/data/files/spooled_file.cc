#include "common/data/files/spooled_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "common/base/status.h"

namespace talweg {

absl::StatusOr<std::shared_ptr<SpooledFile>> SpooledFile::CreateTemporary() {
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(error);
  if (error) return BadInput("cannot use the temporary folder (TMPDIR): {}", error.message());
  std::string path = folder / "talweg-spool-XXXXXX";
  Descriptor descriptor(mkostemp(path.data(), O_CLOEXEC));
  if (!descriptor.is_open() || unlink(path.c_str()) != 0) {
    return SystemError("create a file in", folder.native());
  }
  return std::shared_ptr<SpooledFile>(new SpooledFile(std::move(path), std::move(descriptor)));
}

SpooledFile::SpooledFile(std::string path, Descriptor descriptor)
    : path_(std::move(path)), descriptor_(std::move(descriptor)) {}

absl::Status SpooledFile::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_.number(), bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return SystemError("write", path_);
    size_ += count;
    bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status SpooledFile::Read(uint64_t offset, std::span<char> out) const {
  return descriptor_.ReadAt(offset, out, path_);
}

}  // namespace talweg
