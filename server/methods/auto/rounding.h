#pragma once

#include "server/methods/auto/step_finder.h"
#include "server/methods/objective.h"

namespace talweg {

// True if storing the values as float32 has moved F at this point by a notable share of `margin`.
bool RoundingMatters(const Objective& objective, std::span<const double> point,
                     const Evaluation& at, double margin);

// True if digits that float32 has dropped might lower the minimum by more than `margin`, as the
// difference of two columns does that rounding has made equal.
bool RoundingMayHideDescent(const Objective& objective, std::span<const double> point,
                            const Evaluation& at, double margin, StepFinder& finder);

}  // namespace talweg
