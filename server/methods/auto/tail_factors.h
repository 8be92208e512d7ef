#pragma once

#include <string>

#include "server/methods/objective.h"

// The columns past the dense block, the tail, get a diagonal in the metric. That is far off in two
// kinds of direction, which are therefore measured with the block:
//
// - All columns rising together. On sparse data this is the Hessian's largest eigenvalue by far.
// - The columns of one field rising together. Another field can make up for that in every row, so
//   that only the penalty feels it. These are the smallest eigenvalues on data of categories.
namespace talweg {

// Curvature.groups: one for each field that has much of the tail. Takes a round unless there can be
// none that matters. `curvature` is that of a typical score.
absl::StatusOr<std::string> FindTailGroups(const Objective& objective, double curvature);

// Adds the factor and the groups to a request, unless the tail is of no account.
void RequestTailFactors(const Objective& objective, const std::string& groups, double curvature,
                        internal::Curvature& request);

}  // namespace talweg
