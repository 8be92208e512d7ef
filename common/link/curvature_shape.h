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

// SketchRows have so many places: the intercept's, the columns' and the groups'.
inline size_t SketchWidth(const internal::Curvature& curvature) {
  return size_t{1} + curvature.sketch().columns() + GroupCount(curvature);
}

using SketchPlace = uint16_t;
inline constexpr size_t kWidestSketch = size_t{1} << 16;
// Zeros fill each row up to a multiple of this many entries.
inline constexpr size_t kSketchRun = 4;
// At most, with its share of a row's end.
inline constexpr size_t kSketchEntryBytes = sizeof(SketchPlace) + sizeof(float) + 1;

inline std::span<const SketchPlace> PlacesOf(const internal::SketchRows& sketch) {
  return {reinterpret_cast<const SketchPlace*>(sketch.places().data()),
          sketch.places().size() / sizeof(SketchPlace)};
}

}  // namespace talweg
