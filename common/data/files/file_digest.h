#pragma once

#include <string>

#include "common/data/files/file.h"

namespace talweg {

// The Digest of the bytes from `begin` up to `end`.
absl::StatusOr<std::string> DigestOf(const File& file, uint64_t begin, uint64_t end);
inline absl::StatusOr<std::string> DigestOf(const File& file) {
  return DigestOf(file, 0, file.size());
}

}  // namespace talweg
