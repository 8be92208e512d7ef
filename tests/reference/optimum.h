// Slow optimisers. Each returns F at a feasible point, which is therefore never below min F.
#pragma once

#include "tests/reference/table.h"

namespace talweg::reference {

// Accelerated proximal gradient steps, for any problem on well scaled data. Exact to rounding for a
// smooth loss, and to about 1e-5 for one with kinks.
double LeastByGradients(const Table& table, const v1::Problem& problem);

// Newton's method, for data of any scale. It needs a smooth loss, one output, an intercept, and
// no L1 term or set.
double LeastByNewton(const Table& table, const v1::Problem& problem);

}  // namespace talweg::reference
