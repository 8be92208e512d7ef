#include "common/data/files/descriptor.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

#include "common/base/text.h"

namespace talweg {

Descriptor::~Descriptor() {
  if (is_open()) close(number_);
}

absl::Status Descriptor::ReadAt(uint64_t offset, std::span<char> out, std::string_view name) const {
  while (!out.empty()) {
    const ssize_t count = pread(number_, out.data(), out.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return SystemError("read", name);
    if (count == 0) {
      return absl::OutOfRangeError(fmt::format("{} has no byte {}", Printable(name), offset));
    }
    offset += count;
    out = out.subspan(count);
  }
  return absl::OkStatus();
}

absl::Status SystemError(std::string_view action, std::string_view name, absl::StatusCode code) {
  const std::string cause = std::generic_category().message(errno);
  return {code, fmt::format("cannot {} {}: {}", action, Printable(name), cause)};
}

}  // namespace talweg
