#pragma once

#include "server/methods/classical/plan.h"

namespace talweg {

// A step size for a plan that has none: from short runs with a few sizes, judged on a sample.
absl::StatusOr<double> TryStepSizes(const Plan& plan, const MethodContext& context);

}  // namespace talweg
