#include "common/model/metrics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "common/math/loss.h"

namespace talweg {
namespace {

double TotalWeight(std::span<const WeightedValue> items) {
  double total = 0;
  for (const WeightedValue& item : items) total += item.weight;
  return total;
}

double Mean(std::span<const WeightedValue> labels) {
  double sum = 0;
  for (const auto& [label, weight] : labels) sum += weight * label;
  return sum / TotalWeight(labels);
}

double Quantile(std::span<const WeightedValue> labels, double level) {
  double missing = level * TotalWeight(labels);
  for (const auto& [label, weight] : labels) {
    missing -= weight;
    if (missing <= 0) return label;
  }
  return labels.back().value;
}

// Bisects for the score at which the residuals, clipped to [-width, width], cancel. It lies within
// `width` of a median.
double HuberCentre(std::span<const WeightedValue> labels, double width) {
  const double median = Quantile(labels, 0.5);
  double low = std::max(labels.front().value, median - width);
  double high = std::min(labels.back().value, median + width);
  for (int step = 0; step < 40; ++step) {
    const double middle = std::midpoint(low, high);
    double pull = 0;
    for (const auto& [label, weight] : labels) {
      pull += weight * std::clamp(label - middle, -width, width);
    }
    (pull > 0 ? low : high) = middle;
  }
  return std::midpoint(low, high);
}

double FiniteLog(double x) { return std::log(std::max(x, std::numeric_limits<double>::min())); }

// For a loss with one output.
double BestScore(const v1::Loss& loss, std::span<const WeightedValue> labels) {
  const double mean = Mean(labels);
  switch (loss.kind()) {
    case v1::Loss::LOGISTIC:
      return FiniteLog(mean) - FiniteLog(1 - mean);
    case v1::Loss::HINGE:
      return mean > 0.5 ? 1 : -1;
    case v1::Loss::SQUARED_HINGE:
      return 2 * mean - 1;
    case v1::Loss::HUBER:
      return HuberCentre(labels, loss.parameter());
    case v1::Loss::QUANTILE:
      return Quantile(labels, loss.parameter());
    case v1::Loss::POISSON:
      return FiniteLog(mean);
    default:
      return mean;
  }
}

std::vector<double> BestScoreOfEachClass(const v1::Loss& loss, size_t classes,
                                         std::span<const WeightedValue> labels) {
  const double total = TotalWeight(labels);
  std::vector<double> scores(classes);
  for (const auto& [label, weight] : labels) scores[static_cast<size_t>(label)] += weight / total;
  for (double& score : scores) {
    const double share = score;
    const std::array<WeightedValue, 2> against_the_rest = {{{0, 1 - share}, {1, share}}};
    score =
        loss.kind() == v1::Loss::LOGISTIC ? FiniteLog(share) : BestScore(loss, against_the_rest);
  }
  return scores;
}

}  // namespace

std::optional<double> AreaUnderCurve(std::span<const WeightedValue> negatives,
                                     std::span<const WeightedValue> positives) {
  if (negatives.empty() || positives.empty()) return std::nullopt;
  const double negative_weight = TotalWeight(negatives);
  auto not_below = negatives.begin();
  auto above = negatives.begin();
  double weight_below = 0;
  double weight_up_to = 0;
  double area = 0;
  for (const auto& [score, weight] : positives) {
    for (; not_below != negatives.end() && not_below->value < score; ++not_below) {
      weight_below += not_below->weight;
    }
    for (; above != negatives.end() && above->value <= score; ++above) {
      weight_up_to += above->weight;
    }
    area += weight * (std::midpoint(weight_below, weight_up_to) / negative_weight);
  }
  return area / TotalWeight(positives);
}

double LowestConstantLoss(const v1::Loss& loss, size_t classes,
                          std::span<const WeightedValue> labels) {
  const std::vector<double> best = classes > 2 ? BestScoreOfEachClass(loss, classes, labels)
                                               : std::vector{BestScore(loss, labels)};
  const size_t block_rows = 1 + 1024 / best.size();
  std::vector<double> scores;
  for (size_t i = 0; i < block_rows; ++i) scores.insert(scores.end(), best.begin(), best.end());

  const std::unique_ptr<Loss> function = MakeLoss(loss, classes);
  std::vector<double> block_labels;
  std::vector<double> values;
  double sum = 0;
  for (size_t begin = 0; begin < labels.size(); begin += block_rows) {
    const auto block = labels.subspan(begin, std::min(block_rows, labels.size() - begin));
    block_labels.resize(block.size());
    values.resize(block.size());
    std::ranges::transform(block, block_labels.begin(), &WeightedValue::value);
    function->Values(block_labels, std::span(scores).first(block.size() * best.size()), values);
    for (size_t i = 0; i < block.size(); ++i) sum += block[i].weight * values[i];
  }
  return sum / TotalWeight(labels);
}

}  // namespace talweg
