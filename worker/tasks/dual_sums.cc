#include "worker/tasks/dual_sums.h"

#include <algorithm>

#include "common/base/chunks.h"
#include "common/link/spans.h"

namespace talweg {

void Weigh(std::span<const double> weights, std::span<double> list) {
  if (weights.empty()) return;
  const size_t each = list.size() / weights.size();
  Vectorised([=] {
    for (size_t i = 0; each == 1 && i < weights.size(); ++i) list[i] *= weights[i];
    for (size_t i = 0; each > 1 && i < weights.size(); ++i) {
      for (const double weight = weights[i]; double& number : list.subspan(i * each, each)) {
        number *= weight;
      }
    }
  });
}

void FindSlacks(const Loss& loss, std::span<const double> labels, std::span<const double> scores,
                std::span<const double> slopes, std::span<const double> values,
                std::span<double> slacks) {
  loss.Conjugates(labels, slopes, slacks);
  Vectorised([=, each = loss.outputs()] {
    for (size_t i = 0; each == 1 && i < labels.size(); ++i) {
      slacks[i] = slacks[i] - slopes[i] * scores[i] + values[i];
    }
    for (size_t i = 0; each > 1 && i < labels.size(); ++i) {
      slacks[i] += values[i] - Dot(slopes.subspan(i * each, each), scores.subspan(i * each, each));
    }
  });
}

Balance::Balance(const Loss& loss, internal::Sum& sum)
    : by_class_(loss.couples_outputs()),
      groups_(
          AllocateZeros(sum.mutable_balance(), loss.outputs() * (by_class_ ? loss.outputs() : 2))),
      sums_(loss.outputs()) {}

std::span<const double> Balance::Add(std::span<const double> labels,
                                     std::span<const double> slopes) {
  const size_t outputs = sums_.size();
  if (outputs == 1) return Add(Totals(slopes));
  std::ranges::fill(sums_, 0);
  Vectorised([=, by_class = by_class_, groups = groups_.data(), sums = sums_.data()] {
    for (size_t i = 0; i < labels.size(); ++i) {
      const double* __restrict row = &slopes[i * outputs];
      for (size_t k = 0; k < outputs; ++k) sums[k] += row[k];
      if (by_class) {
        double* group = groups + static_cast<size_t>(labels[i]) * outputs;
        for (size_t k = 0; k < outputs; ++k) group[k] += row[k];
        continue;
      }
      for (size_t k = 0; k < outputs; ++k) {
        groups[2 * k] += (std::abs(row[k]) - row[k]) / 2;
        groups[2 * k + 1] += (std::abs(row[k]) + row[k]) / 2;
      }
    }
  });
  return sums_;
}

std::span<const double> Balance::Add(const ListTotals& slopes) {
  groups_[0] += (slopes.magnitudes - slopes.sum) / 2;
  groups_[1] += (slopes.magnitudes + slopes.sum) / 2;
  sums_[0] = slopes.sum;
  return sums_;
}

}  // namespace talweg
