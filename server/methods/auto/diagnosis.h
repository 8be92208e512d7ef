#pragma once

#include "server/methods/auto/step_finder.h"
#include "server/methods/objective.h"

namespace talweg {

// True if the loss is logistic, nothing holds the weights back, and they classify every row
// rightly. Then F has no minimum.
bool SeparatesEveryRow(const MethodContext& context, const Evaluation& at);
inline constexpr const char* kSeparableMessage =
    "the classes are separable, so no minimum exists: the weights could grow for ever; add a "
    "penalty such as --l2 0.001";

// Refuses a column whose squares underflow, if nothing holds its weight back. It would pass for
// empty, and a model without it for the optimum.
absl::Status CheckTinyColumns(const MethodContext& context, const Frame& frame);

// True if storing the values as float32 has moved F at this point by a notable share of `margin`.
bool RoundingMatters(const Objective& objective, std::span<const double> point,
                     const Evaluation& at, double margin);

// True if digits that float32 has dropped might lower the minimum by more than `margin`, as the
// difference of two columns does that rounding has made equal.
bool RoundingMayHideDescent(const Objective& objective, std::span<const double> point,
                            const Evaluation& at, double margin, StepFinder& finder);

}  // namespace talweg
