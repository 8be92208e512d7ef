#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "talweg/v1/job.pb.h"

namespace talweg {

// Reads a table with the columns feature, lower and upper. An empty cell is no bound.
absl::StatusOr<std::vector<v1::FeatureBounds>> ReadBoundsFile(const std::string& path);

}  // namespace talweg
