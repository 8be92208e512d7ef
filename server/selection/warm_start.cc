#include "server/selection/warm_start.h"

#include <algorithm>
#include <utility>

namespace talweg {

void WarmStart::Add(std::vector<double> point) { before_ = std::exchange(last_, std::move(point)); }

std::vector<double> WarmStart::Guess(double reach) const {
  // The weights move less and less as the penalty fades, so a straight line would overshoot.
  const double share = 0.6 * std::min(reach, 1.0);
  std::vector<double> guess = last_;
  for (size_t i = 0; i < guess.size() && share > 0; ++i) {
    if (guess[i] != 0) guess[i] += share * (last_[i] - before_[i]);
  }
  return guess;
}

}  // namespace talweg
