#pragma once

#include <string_view>

#include "absl/status/status.h"

namespace talweg::cli {

// Writes a result to standard output, at once.
absl::Status Print(std::string_view text);

// Writes a message to standard error, as one line that is safe for a terminal.
void Say(std::string_view message);

void PrintToStandardError(std::string_view text);

}  // namespace talweg::cli
