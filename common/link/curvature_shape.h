#pragma once

#include "common/math/symmetric.h"
#include "talweg/internal/task.pb.h"

namespace talweg {

// Sum.blocks holds BlockCount() symmetric matrices of BlockOrder(), one after the other.
inline size_t BlockCount(const internal::Curvature& curvature, size_t outputs) {
  return curvature.coupled() ? 1 : outputs;
}

inline size_t BlockOrder(const internal::Curvature& curvature, size_t outputs) {
  return (1 + curvature.shifts_size() + (curvature.factor().empty() ? 0 : 1)) * outputs /
         BlockCount(curvature, outputs);
}

inline size_t BlocksSize(const internal::Curvature& curvature, size_t outputs) {
  return BlockCount(curvature, outputs) * MatrixSize(BlockOrder(curvature, outputs));
}

}  // namespace talweg
