#include "server/methods/balance.h"

#include <algorithm>
#include <numeric>

namespace talweg {
namespace {

// Cell (y, k) of `flows` is the probability that the rows of class y give to class k. The slopes
// sum to 0 if as much flows into each class as out of it.
//
// Factors for the classes' rows get there as the distribution of a Markov chain does, which may
// take any time. So after a limited search, a share of each row's flow goes where it is missing.
std::vector<double> BalanceClasses(std::span<const double> flows, size_t classes) {
  const auto for_each_flow = [&](auto visit) {
    for (size_t y = 0; y < classes; ++y) {
      for (size_t k = 0; k < y; ++k) visit(y, k, flows[y * classes + k]);
      for (size_t k = y + 1; k < classes; ++k) visit(y, k, flows[y * classes + k]);
    }
  };
  std::vector<double> out(classes);
  for_each_flow([&](size_t y, size_t /*k*/, double flow) { out[y] += flow; });
  const double total = std::accumulate(out.begin(), out.end(), 0.0);

  std::vector<double> scales(2 * classes);
  if (!(total > 0)) return scales;
  const std::span factors = std::span(scales).first(classes);
  std::ranges::fill(factors, 1);
  std::vector<double> in(classes);
  const auto excess = [&](size_t k) { return in[k] - factors[k] * out[k]; };
  double share = 0;
  for (size_t passes = std::clamp<size_t>(1'000'000 / flows.size(), 20, 1000);; --passes) {
    std::ranges::fill(in, 0);
    for_each_flow([&](size_t y, size_t k, double flow) { in[k] += factors[y] * flow; });
    share = 0;
    for (size_t k = 0; k < classes; ++k) {
      if (excess(k) > 0) share = std::max(share, excess(k) / (excess(k) + out[k]));
    }
    if (share < 1e-15 || passes == 0) break;
    // Whole steps would swing between two classes that are mistaken for each other.
    for (size_t k = 0; k < classes; ++k)
      factors[k] += 0.7 * excess(k) / std::max(out[k], 1e-150 * total + 1e-300);
    const double largest = std::ranges::max(factors);
    for (double& factor : factors) factor /= largest;
  }
  for (size_t k = 0; k < classes; ++k) {
    scales[classes + k] = std::max(share * out[k] - (1 - share) * excess(k), 0.0) / total;
    factors[k] *= 1 - share;
  }
  return scales;
}

}  // namespace

std::vector<double> BalancingScales(const Binding& binding, std::span<const double> balance) {
  const size_t outputs = binding.shape.outputs;
  std::vector<double> scales(2 * outputs, 1);
  if (binding.loss->couples_outputs()) {
    if (binding.shape.intercept) return BalanceClasses(balance, outputs);
    std::fill(scales.begin() + outputs, scales.end(), 0);
    return scales;
  }
  for (size_t group = 0; group < scales.size() && binding.shape.intercept; ++group) {
    const double opposite = balance[group ^ 1];
    if (balance[group] > opposite) scales[group] = opposite / balance[group];
  }
  return scales;
}

}  // namespace talweg
