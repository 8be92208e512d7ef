#include "server/methods/auto/line_search.h"

#include <algorithm>
#include <cmath>

#include "common/base/status.h"

namespace talweg {
namespace {

struct Probe {
  double length;
  LinePoint at;
};

// Where the minimum lies between two probes, from 0 to 1. The guess is exact for a parabola that
// follows a straight piece or precedes one, which is how losses with flat parts behave.
double Interpolate(const Probe& low, const Probe& high, bool blurred) {
  const double rise = high.at.slope - low.at.slope;
  if (!std::isfinite(high.at.value + rise)) return 0.01;
  if (rise <= 0) return 0.1;
  const double secant = -low.at.slope / rise;
  const double chord = (high.at.value - low.at.value) / (high.length - low.length);
  const double tangents_cross = blurred ? 0.5 : (high.at.slope - chord) / rise;
  const bool first = low.length == 0;
  if (tangents_cross < 0.5) {
    return std::clamp(first ? 2 * tangents_cross * secant : tangents_cross, 1e-4, 0.7);
  }
  // An exponential looks like a long straight piece, so the first guesses are kept short.
  return std::clamp(1 - 2 * (1 - tangents_cross) * (1 - secant), 1e-4, first ? 0.6 : 0.9999);
}

}  // namespace

absl::StatusOr<std::optional<double>> SearchLine(
    LinePoint start, absl::FunctionRef<absl::StatusOr<LinePoint>(double)> evaluate) {
  Probe low{0, start};
  Probe high{};
  double length = 1;
  int short_probes = 0;
  for (int attempt = 0; attempt < 30; ++attempt) {
    ASSIGN_OR_RETURN(const LinePoint at, evaluate(length));
    const double change = at.value - start.value;
    // Near the optimum values differ by rounding only, but slopes still tell a parabola's course.
    const bool blurred = std::max(std::abs(change), -length * start.slope) <= 1e-10 * start.value;
    const bool fell =
        blurred ? at.slope <= -0.8 * start.slope : change <= 0.01 * length * start.slope;
    // A step that stops short of the curvature that cut it would teach the next one nothing.
    if (fell && (length == 1 || at.slope > 0.9 * start.slope || ++short_probes > 6)) return length;
    (fell ? low : high) = {length, at};
    length = low.length + (high.length - low.length) * Interpolate(low, high, blurred);
  }
  return std::nullopt;
}

}  // namespace talweg
