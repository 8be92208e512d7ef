#include "common/model/metrics.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "common/base/random.h"

namespace talweg {
namespace {

// Whole values below `limit`, so that there are ties.
std::vector<WeightedValue> SortedSample(Random& random, size_t size, uint64_t limit) {
  std::vector<WeightedValue> sample(size);
  for (WeightedValue& item : sample) {
    item = {static_cast<double>(random.Below(limit)), 0.1 + random.Uniform()};
  }
  std::ranges::sort(sample, {}, &WeightedValue::value);
  return sample;
}

v1::Loss LossOf(v1::Loss::Kind kind, double parameter = 0) {
  v1::Loss loss;
  loss.set_kind(kind);
  if (parameter != 0) loss.set_parameter(parameter);
  return loss;
}

// By ternary search, which needs nothing but convexity.
double LowestMean(const std::vector<WeightedValue>& labels,
                  const std::function<double(double y, double z)>& loss) {
  const auto mean = [&](double z) {
    double sum = 0;
    double total = 0;
    for (const auto& [y, weight] : labels) {
      sum += weight * loss(y, z);
      total += weight;
    }
    return sum / total;
  };
  double low = -30;
  double high = 30;
  while (high - low > 1e-10) {
    const double third = (high - low) / 3;
    if (mean(low + third) < mean(high - third)) {
      high -= third;
    } else {
      low += third;
    }
  }
  return mean(low);
}

TEST(AreaUnderCurveTest, IsTheShareOfPairsInOrder) {
  for (int seed = 0; seed < 50; ++seed) {
    Random random(seed);
    const auto negatives = SortedSample(random, 1 + random.Below(30), 8);
    const auto positives = SortedSample(random, 1 + random.Below(30), 12);
    double in_order = 0;
    double all = 0;
    for (const WeightedValue& n : negatives) {
      for (const WeightedValue& p : positives) {
        in_order += n.weight * p.weight * (n.value == p.value ? 0.5 : n.value < p.value);
        all += n.weight * p.weight;
      }
    }
    EXPECT_NEAR(AreaUnderCurve(negatives, positives).value(), in_order / all, 1e-12);
    EXPECT_EQ(AreaUnderCurve(negatives, {}), std::nullopt);
  }
}

TEST(LowestConstantLossTest, MatchesASearchForRegression) {
  Random random(1);
  const auto labels = SortedSample(random, 1500, 20);
  const auto expect = [&](const v1::Loss& loss, double (*value)(double y, double z)) {
    EXPECT_NEAR(LowestConstantLoss(loss, 0, labels), LowestMean(labels, value), 1e-8)
        << loss.DebugString();
  };
  expect(LossOf(v1::Loss::SQUARED), [](double y, double z) { return (y - z) * (y - z) / 2; });
  expect(LossOf(v1::Loss::HUBER, 3), [](double y, double z) {
    const double r = std::abs(y - z);
    return r <= 3 ? r * r / 2 : 3 * (r - 1.5);
  });
  expect(LossOf(v1::Loss::QUANTILE, 0.8),
         [](double y, double z) { return std::max(0.8 * (y - z), -0.2 * (y - z)); });
  expect(LossOf(v1::Loss::POISSON), [](double y, double z) {
    return std::exp(z) - y * z - y + (y > 0 ? y * std::log(y) : 0);
  });
}

TEST(LowestConstantLossTest, MatchesASearchForOneClassAgainstTheRest) {
  const std::vector<WeightedValue> labels = {{0, 1}, {1, 7}, {2, 2}};
  for (const int power : {1, 2}) {
    const auto against_the_rest = [&](std::span<const WeightedValue> rows, int k) {
      return LowestMean({rows.begin(), rows.end()}, [&](double y, double z) {
        return std::pow(std::max(0.0, 1 - (y == k ? z : -z)), power);
      });
    };
    const v1::Loss loss = LossOf(power == 1 ? v1::Loss::HINGE : v1::Loss::SQUARED_HINGE);
    const auto two = std::span(labels).first(2);
    EXPECT_NEAR(LowestConstantLoss(loss, 2, two), against_the_rest(two, 1), 1e-8);
    EXPECT_NEAR(
        LowestConstantLoss(loss, 3, labels),
        against_the_rest(labels, 0) + against_the_rest(labels, 1) + against_the_rest(labels, 2),
        1e-8);
  }
}

TEST(LowestConstantLossTest, IsTheEntropyForTheLogisticLoss) {
  const std::vector<WeightedValue> labels = {{0, 1}, {1, 3}};
  const double entropy = -0.25 * std::log(0.25) - 0.75 * std::log(0.75);
  const v1::Loss loss = LossOf(v1::Loss::LOGISTIC);
  EXPECT_NEAR(LowestConstantLoss(loss, 2, labels), entropy, 1e-12);
  EXPECT_NEAR(LowestConstantLoss(loss, 5, labels), entropy, 1e-12);
  EXPECT_NEAR(LowestConstantLoss(loss, 2, std::span(labels).first(1)), 0, 1e-12);
}

}  // namespace
}  // namespace talweg
