#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "worker/files/data_root.h"

namespace talweg {

// The files that a file, a folder or a pattern stands for, by the rules for local DATA arguments.
// There may be none.
absl::StatusOr<std::vector<std::string>> ListFiles(const DataRoot& root, const std::string& path,
                                                   const std::stop_token& stop);

}  // namespace talweg
