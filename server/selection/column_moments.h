#pragma once

#include <vector>

#include "server/methods/method.h"

namespace talweg {

// The weighted mean and variance of each column.
struct ColumnMoments {
  // The standard deviations, and 1 for a constant column.
  std::vector<double> Units() const;

  std::vector<double> means;
  std::vector<double> variances;
};

// Takes one round, or two if some columns lie very far from 0.
absl::StatusOr<ColumnMoments> MeasureColumns(const MethodContext& context);

}  // namespace talweg
