#pragma once

#include <string>

#include "client/cluster.h"

namespace talweg::cli {

// A job's model, which has passed CheckModel().
absl::StatusOr<v1::Model> ModelOf(Cluster& cluster, const std::string& job,
                                  v1::GetModelRequest::Iterate iterate);

}  // namespace talweg::cli
