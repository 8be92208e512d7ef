#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/loading/data_set.h"

namespace talweg {

// Fills in what a problem leaves to the data (the loss, the classes, l2, each feature's bounds),
// and refuses data that cannot be trained on.
absl::StatusOr<internal::Bind> SettleProblem(const v1::Problem& problem,
                                             const internal::DataLayout& layout,
                                             const DataSet& data,
                                             std::vector<std::string>& notices);

// The l2 of a problem that does not give one.
double DefaultL2(const DataSet& data, const internal::Bind& bind);

// A class as the user would write it.
std::string ClassName(const LabelValue& label);

}  // namespace talweg
