#pragma once

#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace talweg {

// A convex function of the step's length, at one length.
struct LinePoint {
  double value;
  double slope;
};

// Tries the length 1, and then shorter ones, until the function has fallen enough, and returns that
// length, which is the last one tried. Nothing if none will do.
absl::StatusOr<std::optional<double>> SearchLine(
    LinePoint start, absl::FunctionRef<absl::StatusOr<LinePoint>(double)> evaluate);

}  // namespace talweg
