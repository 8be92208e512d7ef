#pragma once

#include "client/cli/commands.h"

namespace talweg::cli {

// Parses a command line and runs its command.
Outcome RunCommandLine(int argc, const char* const* argv);

}  // namespace talweg::cli
