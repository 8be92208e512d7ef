#pragma once

#include <optional>
#include <span>

#include "talweg/v1/job.pb.h"

namespace talweg {

struct WeightedValue {
  double value;
  double weight;
};

// The chance that a positive row scores above a negative one, with ties counting half. Both lists
// of scores ascend. Empty if either is.
std::optional<double> AreaUnderCurve(std::span<const WeightedValue> negatives,
                                     std::span<const WeightedValue> positives);

// The lowest mean loss that one prediction for all rows can have. `labels` ascend, have positive
// weights and are not empty. They and `classes` are as for MakeLoss().
double LowestConstantLoss(const v1::Loss& loss, size_t classes,
                          std::span<const WeightedValue> labels);

}  // namespace talweg
