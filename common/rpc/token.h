#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace talweg {

// 256 random bits, in hexadecimal.
absl::StatusOr<std::string> MakeToken();

}  // namespace talweg
