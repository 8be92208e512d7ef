#pragma once

#include <string>

#include "common/data/file.h"

namespace talweg {

// The Digest of all its bytes.
absl::StatusOr<std::string> DigestOf(const File& file);

}  // namespace talweg
