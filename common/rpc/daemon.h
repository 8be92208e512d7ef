#pragma once

#include <spdlog/fwd.h>

#include <stop_token>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace talweg {

using DaemonBody = absl::FunctionRef<absl::Status(std::stop_token, spdlog::logger&)>;

// The life of a server or worker process. Runs `body` with a log on standard error, asks it to
// stop on SIGTERM or SIGINT, and returns the exit code. Call it before any thread is started.
int RunDaemon(const std::string& name, DaemonBody body);

}  // namespace talweg
