#include "server/methods/auto/line_search.h"

#include <algorithm>
#include <cmath>

#include "common/base/status.h"

namespace talweg {

absl::StatusOr<std::optional<double>> SearchLine(
    LinePoint start, absl::FunctionRef<absl::StatusOr<LinePoint>(double)> evaluate) {
  double length = 1;
  for (int attempt = 0; attempt < 30; ++attempt) {
    ASSIGN_OR_RETURN(const LinePoint at, evaluate(length));
    const double change = at.value - start.value;
    // Near the optimum values differ by rounding only, but slopes still tell a parabola's course.
    const bool blurred =
        std::abs(change) <= 1e-10 * start.value && -length * start.slope <= 1e-10 * start.value;
    if (blurred ? at.slope <= -0.8 * start.slope : change <= 0.01 * length * start.slope)
      return length;
    if (!std::isfinite(at.value + at.slope)) {
      length /= 100;
      continue;
    }
    // The slopes' secant is exact for a parabola, and the tangents cross at a kink.
    const double rise = at.slope - start.slope;
    const double secant = std::max(-start.slope / rise, 0.03);
    const double crossing = blurred ? 0.7 : (at.slope - change / length) / rise;
    length *= rise > 0 ? std::clamp(std::min(secant, crossing), 1e-4, 0.7) : 0.1;
  }
  return std::nullopt;
}

}  // namespace talweg
