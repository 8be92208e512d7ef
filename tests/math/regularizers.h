#pragma once

#include "common/math/regularizer.h"
#include "tests/reference/definitions.h"

namespace talweg::reference {

// talweg's own counterpart of `space`.
inline Regularizer RegularizerFor(const Space& space) {
  std::vector<Interval> ranges;
  for (size_t i = 0; i < space.lower.size() && !space.problem.bounds().empty();
       i += space.outputs) {
    ranges.push_back({space.lower[i], space.upper[i]});
  }
  return {space.problem, ranges, space.lower.size() / space.outputs, space.outputs};
}

}  // namespace talweg::reference
