#pragma once

#include "absl/status/status.h"
#include "talweg/v1/job.pb.h"

namespace talweg {

// Refuses what is wrong with a job whatever its data, naming the flag. Clients call it before
// they upload, and the server again. It does not look at `files`.
absl::Status ValidateSpec(const v1::JobSpec& spec);

}  // namespace talweg
