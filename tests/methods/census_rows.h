#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "common/base/random.h"

namespace talweg {

inline size_t DrawByPowerLaw(size_t size, Random& random) {
  return static_cast<size_t>(std::pow(size + 1, random.Uniform())) - 1;
}

// A census: an income, and one-hot answers of which many are rare. So are the last classes.
inline std::string Census(size_t rows, size_t classes) {
  Random random(1);
  std::string text;
  for (size_t i = 0; i < rows; ++i) {
    std::string row = fmt::format(" 1:{}", std::ceil(std::pow(1e5, random.Uniform())));
    std::vector<double> scores(classes);
    for (size_t first = 2; const size_t size : {2, 5, 7, 9, 15, 16, 40}) {
      const size_t key = std::exchange(first, first + size) + DrawByPowerLaw(size, random);
      row += fmt::format(" {}:1", key);
      for (size_t k = 0; k < classes; ++k) scores[k] += 3 * Random(2, key, k).Uniform();
    }
    for (size_t k = 0; k < classes; ++k) scores[k] -= k + std::log(-std::log(random.Uniform()));
    text += fmt::format("{}{}\n", std::ranges::max_element(scores) - scores.begin(), row);
  }
  return text;
}

}  // namespace talweg
