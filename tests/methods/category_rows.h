#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "common/base/random.h"

namespace talweg {

// One-hot categories whose values follow a power law. Keys say nothing about fields but for their
// remainder.
struct CategoryRows {
  static constexpr std::array<size_t, 8> kSizes = {3, 20, 60, 100, 150, 200, 300, 3000};

  explicit CategoryRows(size_t count, int classes = 2) {
    Random random(1);
    for (size_t i = 0; i < count; ++i) {
      double score = 3 * random.Uniform();
      std::vector<size_t>& row = keys.emplace_back();
      for (size_t field = 0; field < kSizes.size(); ++field) {
        const auto value = static_cast<size_t>(std::pow(kSizes[field] + 1, random.Uniform()));
        score += Random(2, row.emplace_back(value * kSizes.size() + field)).Uniform();
      }
      labels.push_back(std::clamp(static_cast<int>(score - 6 + classes / 2.0), 0, classes - 1));
    }
  }

  static size_t FieldOf(size_t key) { return key % kSizes.size(); }

  std::string Libsvm() const {
    std::string text;
    for (size_t i = 0; i < keys.size(); ++i) {
      text += std::to_string(labels[i]);
      for (const size_t key : keys[i]) text += fmt::format(" {}:1", key);
      text += '\n';
    }
    return text;
  }

  std::vector<std::vector<size_t>> keys;
  std::vector<int> labels;
};

}  // namespace talweg
