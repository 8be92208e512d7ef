#pragma once

#include <span>
#include <vector>

#include "common/link/binding.h"

namespace talweg {

// Sweep.scales that change the slopes behind a Sum.balance little, and after which each output's
// slopes sum to 0. Without an intercept they need not, and stay as they are.
std::vector<double> BalancingScales(const Binding& binding, std::span<const double> balance);

}  // namespace talweg
