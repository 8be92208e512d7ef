#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/commands.h"

namespace talweg::cli {

// A flag that describes a job. It only parses: ValidateSpec() knows the ranges and the conflicts.
struct JobFlag {
  const char* group;
  const char* name;
  const char* value;  // How the help names the value. Null for a switch.
  const char* help;
  absl::Status (*apply)(const std::string& text, Arguments& arguments);
  bool repeats = false;
};

std::vector<JobFlag> AllJobFlags();

// A whole number in [least, most], also when it is written like 1e6.
absl::StatusOr<uint64_t> ParseCount(std::string_view text, uint64_t least, uint64_t most);

}  // namespace talweg::cli
