#include "server/methods/auto/lower_bound.h"

#include <cmath>

namespace talweg {

void LowerBound::Raise(const Support& line) {
  if (!std::isfinite(line.height + line.slope)) return;
  if (line.slope == 0) return Raise(line.height);
  lines_[line.slope > 0 ? 1 : 0] = line;
  const auto& [falling, rising] = lines_;
  if (falling.slope == 0 || rising.slope == 0) return;
  const double steepness = rising.slope - falling.slope;
  const double of_falling = rising.slope / steepness;
  const double of_rising = -falling.slope / steepness;
  Raise(of_falling * (falling.height + falling.slope * (rising.intercept - falling.intercept)) +
        of_rising * rising.height);
}

}  // namespace talweg
