#pragma once

#include <filesystem>

namespace talweg {

// The cores that this process may use: its affinity mask, capped by the CPU quotas of its
// cgroup (v1 or v2) and of those above it. `root` is where proc/ and sys/ are.
int UsableCpus(const std::filesystem::path& root = "/");

}  // namespace talweg
