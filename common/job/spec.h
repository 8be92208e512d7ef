#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "talweg/v1/job.pb.h"

namespace talweg {

inline constexpr uint32_t kMaxShards = 65536;
inline constexpr uint32_t kMaxFolds = 100;
// Of each penalty.
inline constexpr uint32_t kMaxCandidates = 100;
inline constexpr uint64_t kMaxBatchRows = 100'000'000;
inline constexpr uint64_t kMaxSteps = 1'000'000'000'000'000;

// Refuses what is wrong with a job whatever its data, naming the flag. Clients call it before
// they upload, and the server again. Of `files` it looks only at the roles, and at which are on the
// workers.
absl::Status ValidateSpec(const v1::JobSpec& spec);

}  // namespace talweg
