#pragma once

#include "absl/status/status.h"
#include "talweg/internal/link.pb.h"

namespace talweg {

// Checks all that an order and its task must satisfy whatever the shards hold. The tasks check the
// rest. A point may hold any numbers: a method that tries too long a step learns it from the sums.
absl::Status CheckOrder(const internal::Order& order, const internal::Task& task);

}  // namespace talweg
