#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "talweg/v1/model.pb.h"

namespace talweg {

// The point of a job that scores as `model` does, as far as features and classes have the same
// names. All else is 0. `blank` is the job's own model, whose features have these `columns`.
absl::StatusOr<std::vector<double>> InitialPoint(const v1::Model& model, const v1::Model& blank,
                                                 std::span<const uint32_t> columns,
                                                 std::vector<std::string>& notices);

}  // namespace talweg
