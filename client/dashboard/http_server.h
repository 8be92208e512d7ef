#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "client/cluster.h"

namespace talweg::dashboard {

// Serves the site on loopback, to those who have the link, until the process ends. Port 0 takes any
// free port. `announce` is given the link once it works.
absl::Status ServeSite(Cluster& cluster, int port,
                       absl::FunctionRef<absl::Status(const std::string& link)> announce);

}  // namespace talweg::dashboard
