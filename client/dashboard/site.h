#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/cluster.h"

namespace talweg::dashboard {

struct Content {
  std::string type;
  std::string body;
};

// What the dashboard serves. A path is what follows the token in the link, and `job` is the query
// parameter of that name. docs/dashboard.md lists the paths.

// Changes nothing.
absl::StatusOr<Content> Get(Cluster& cluster, std::string_view path, const std::string& job);
absl::StatusOr<Content> Post(Cluster& cluster, std::string_view path, const std::string& job);

}  // namespace talweg::dashboard
