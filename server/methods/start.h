#pragma once

#include "server/methods/frame.h"

namespace talweg {

// A point in the frame: the weights of X that move the scores least, and an intercept that suits
// the labels. Given a point to start from, the nearest one in that sense.
std::vector<double> StartingPoint(const MethodContext& context, const Frame& frame,
                                  std::span<const double> given = {});

// The first sample has one row in this many: enough of the rarest class to pin every weight down.
uint32_t FirstStride(const MethodContext& context);

}  // namespace talweg
