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

// The group of the flags that say how files are written, which every command with data has.
inline constexpr const char* kFileFlags = "Files";

std::vector<JobFlag> AllJobFlags();

// The job that the flags describe, with the content of --bounds.
absl::StatusOr<v1::JobSpec> SpecWithBounds(const Arguments& arguments);

// The columns in a list with commas between them.
absl::StatusOr<std::vector<std::string>> ParseColumns(const std::string& text);

// A whole number in [least, most], also when it is written like 1e6.
absl::StatusOr<uint64_t> ParseCount(std::string_view text, uint64_t least, uint64_t most);

}  // namespace talweg::cli
