#pragma once

#include <span>
#include <vector>

#include "common/link/binding.h"

namespace talweg {

// A factor in [0, 1] for each group of Sum.balance, as large as may be, after which each output's
// slopes sum to 0. Without an intercept they need not, and all factors are 1.
std::vector<double> BalancingScales(const Binding& binding, std::span<const double> balance);

}  // namespace talweg
