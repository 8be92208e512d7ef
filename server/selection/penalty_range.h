#pragma once

#include "server/methods/method.h"
#include "server/selection/column_moments.h"

namespace talweg {

// Where the values of one penalty are worth trying.
struct PenaltyRange {
  // For L1, the least that leaves all weights at 0. For L2, one that halves the weight of the
  // widest column.
  double top = 1;
  // Below this, even the narrowest frequent column is hardly held back. Above it, a loss that has
  // stopped falling may fall again.
  double loose = 1;
};

// Judges from the slopes of the best constant prediction, in one round.
absl::StatusOr<PenaltyRange> FindPenaltyRange(bool of_l1, const ColumnMoments& moments,
                                              const MethodContext& context);

}  // namespace talweg
