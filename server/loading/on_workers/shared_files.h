#pragma once

#include <map>
#include <span>
#include <string>

#include "server/loading/on_workers/inquirer.h"

namespace talweg {

// Workers with the same stamp for a path have the very same file, so each need read only a share of
// it for its digest. `stamps` answer Question.stamp for `paths`. Returns what to ask whom.
absl::StatusOr<std::map<WorkerId, internal::Question>> ShareOutReading(
    std::span<const std::string> paths, const std::map<WorkerId, internal::Answer>& stamps);

}  // namespace talweg
