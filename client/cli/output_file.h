#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/cli/commands.h"
#include "common/data/files/local_files.h"

namespace talweg::cli {

// Refuses an -o that cannot be written, so that no work is done in vain.
absl::Status CheckWritable(const std::string& path);

// Opens the DATA of a command, having made sure that its -o, if any, can be written and would
// replace nothing that the command reads.
absl::StatusOr<std::vector<NamedFile>> OpenDataAndCheckOutput(const Arguments& arguments);

}  // namespace talweg::cli
