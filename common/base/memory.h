#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace talweg {

// The bytes that this process may use: the machine's memory, capped by the limits of its cgroups.
// `root` is where proc/ and sys/ are.
uint64_t UsableMemory(const std::filesystem::path& root = "/");

// Such as "2.4 GB".
std::string SizeText(double bytes);

}  // namespace talweg
