#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace talweg {

// The folders of the cgroups (v1 or v2) whose limits under `controller` bind this process: its own
// and those above it. In a container some do not exist. `root` is where proc/ and sys/ are.
std::vector<std::filesystem::path> CgroupsOf(const std::string& controller,
                                             const std::filesystem::path& root);

}  // namespace talweg
