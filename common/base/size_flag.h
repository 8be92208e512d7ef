#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"

namespace talweg {

// A size as people write it, in either case: 512M, 2GiB, 1.5g, 500MB, 4Gi or a number of bytes.
// kB, MB, GB and TB are powers of 1000, and the other units powers of 1024.
absl::StatusOr<uint64_t> ParseSizeFlag(std::string_view flag, std::string_view text);

}  // namespace talweg
