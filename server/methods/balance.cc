#include "server/methods/balance.h"

#include <algorithm>

namespace talweg {
namespace {

// Solves s'A = 0. A is the generator of a Markov chain over the classes and s its stationary
// distribution, which the elimination of Grassmann, Taksar and Heyman finds without subtracting.
std::vector<double> Stationary(std::span<const double> rates, size_t classes) {
  std::vector<double> a(rates.begin(), rates.end());
  // A rate that has underflowed would split the chain.
  for (double& rate : a) rate = std::max(rate, 1e-150);
  for (size_t n = classes - 1; n > 0; --n) {
    double leaving = 0;
    for (size_t j = 0; j < n; ++j) leaving += a[n * classes + j];
    for (size_t i = 0; i < n; ++i) {
      const double through = a[i * classes + n] /= leaving;
      for (size_t j = 0; j < n; ++j) a[i * classes + j] += through * a[n * classes + j];
    }
  }
  std::vector<double> s(classes);
  s[0] = 1;
  for (size_t n = 1; n < classes; ++n) {
    for (size_t i = 0; i < n; ++i) s[n] += s[i] * a[i * classes + n];
  }
  const double largest = std::ranges::max(s);
  for (double& share : s) share /= largest;
  return s;
}

}  // namespace

std::vector<double> BalancingScales(const Binding& binding, std::span<const double> balance) {
  const size_t outputs = binding.shape.outputs;
  const bool by_class = binding.loss->couples_outputs();
  std::vector<double> scales(by_class ? outputs : 2 * outputs, 1);
  if (!binding.shape.intercept) return scales;
  if (by_class) return Stationary(balance, outputs);
  for (size_t group = 0; group < scales.size(); ++group) {
    const double opposite = balance[group ^ 1];
    if (balance[group] > opposite) scales[group] = opposite / balance[group];
  }
  return scales;
}

}  // namespace talweg
