#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "talweg/v1/model.pb.h"

namespace talweg::cli {

struct NamedWeight {
  std::string feature;
  std::string of_class;  // Empty for a model with one output.
  double weight;
};

uint64_t CountNonzeroWeights(const v1::Model& model);

// At most `count`, the largest in magnitude first, and none that is 0.
std::vector<NamedWeight> LargestWeights(const v1::Model& model, uint64_t count);

}  // namespace talweg::cli
