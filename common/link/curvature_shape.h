#pragma once

#include <algorithm>

#include "common/link/spans.h"
#include "common/math/symmetric.h"
#include "talweg/internal/task.pb.h"

namespace talweg {

// Sum.blocks holds BlockCount() symmetric matrices of BlockOrder(), one after the other.
inline size_t BlockCount(const internal::Curvature& curvature, size_t outputs) {
  return curvature.coupled() ? 1 : outputs;
}

inline size_t GroupCount(const internal::Curvature& curvature) {
  if (curvature.factor().empty()) return 0;
  return 1 + (curvature.groups().empty() ? 0 : std::ranges::max(View(curvature.groups())));
}

inline size_t BlockOrder(const internal::Curvature& curvature, size_t outputs) {
  return (1 + curvature.shifts_size() + GroupCount(curvature)) * outputs /
         BlockCount(curvature, outputs);
}

inline size_t BlocksSize(const internal::Curvature& curvature, size_t outputs) {
  return BlockCount(curvature, outputs) * MatrixSize(BlockOrder(curvature, outputs));
}

}  // namespace talweg
