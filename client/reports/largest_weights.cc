#include "client/reports/largest_weights.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "client/reports/names.h"

namespace talweg::cli {

uint64_t CountNonzeroWeights(const v1::Model& model) {
  return model.weights_size() - std::ranges::count(model.weights(), 0.0);
}

std::vector<NamedWeight> LargestWeights(const v1::Model& model, uint64_t count) {
  std::vector<int> places(std::min(count, CountNonzeroWeights(model)));
  std::ranges::partial_sort_copy(std::views::iota(0, model.weights_size()), places,
                                 [&](int a, int b) {
                                   return std::pair(-std::abs(model.weights(a)), a) <
                                          std::pair(-std::abs(model.weights(b)), b);
                                 });
  const int outputs = model.intercept_size();
  std::vector<NamedWeight> largest;
  largest.reserve(places.size());
  for (const int i : places) {
    largest.push_back({.feature = FeatureName(model, i / outputs),
                       .of_class = outputs > 1 ? model.classes(i % outputs) : "",
                       .weight = model.weights(i)});
  }
  return largest;
}

}  // namespace talweg::cli
