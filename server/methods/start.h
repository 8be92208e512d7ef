#pragma once

#include "server/methods/objective.h"

namespace talweg {

// The means of x - shift and of its square, for each column.
struct Moments {
  std::vector<double> means;
  std::vector<double> squares;
};
absl::StatusOr<Moments> Survey(const MethodContext& context, std::span<const double> shifts);

// Measures the columns in one round, or two if some lie very far from 0. Only the first
// `shiftable` columns may be shifted. Sparse ones are not if a dense block `fills_in` their zeros.
absl::StatusOr<Frame> SurveyFrame(const MethodContext& context, size_t shiftable, bool fills_in);

// A point in the frame: the weights of X that move the scores least, and an intercept that suits
// the labels. Given a point to start from, the nearest one in that sense.
std::vector<double> StartingPoint(const MethodContext& context, const Frame& frame,
                                  std::span<const double> given = {});

// The first sample has one row in this many: enough of the rarest class to pin every weight down.
uint32_t FirstStride(const MethodContext& context);

}  // namespace talweg
