#include "common/math/loss.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <numbers>

#include "tests/reference/table.h"
#include "tests/support/simd_targets.h"

namespace talweg::reference {
namespace {

// A loss and random rows for it. Their number fills no vector register evenly.
struct Sample {
  static constexpr size_t kRows = 37;

  Sample(const v1::Loss& spec, size_t classes)
      : spec(spec), loss(MakeLoss(spec, classes)), outputs(loss->outputs()) {
    Random random(1, classes);
    scores = Normals(kRows * outputs, random, 2);
    for (const Row& row : RandomTable(spec, {.rows = kRows, .classes = classes}, 2).rows) {
      labels.push_back(row.label);
    }
  }

  std::span<const double> Of(const Vector& list, size_t row) const {
    return std::span(list).subspan(row * outputs, outputs);
  }

  struct Terms {
    Vector values, smoothed, slopes, curvatures;
  };
  Terms Differentiate(const Vector& at, double smoothing) const {
    Terms terms{Vector(kRows), Vector(kRows), Vector(at.size()), Vector(at.size())};
    loss->Differentiate(labels, at, smoothing,
                        {terms.values, terms.smoothed, terms.slopes, terms.curvatures});
    return terms;
  }

  // l(z) + l*(a) - a.z for each row.
  Vector Slack(const Vector& at, const Vector& duals) const {
    Vector slack(kRows);
    loss->Conjugates(labels, duals, slack);
    for (size_t i = 0; i < kRows; ++i) slack[i] += LossValue(spec, labels[i], Of(at, i));
    for (size_t e = 0; e < at.size(); ++e) slack[e / outputs] -= duals[e] * at[e];
    return slack;
  }

  v1::Loss spec;
  std::unique_ptr<Loss> loss;
  size_t outputs;
  Vector labels;
  Vector scores;
};

void ForEachLoss(const std::function<void(Sample&)>& test) {
  ForEachSimdTarget([&] {
    for (const std::string& text : AllLosses()) {
      const v1::Loss spec = ProblemFrom(text).loss();
      for (const size_t classes : HasClasses(spec) ? std::vector{2, 3, 11} : std::vector{0}) {
        SCOPED_TRACE(text + std::to_string(classes) + " classes");
        Sample sample(spec, classes);
        ASSERT_EQ(sample.outputs, classes > 2 ? classes : 1);
        test(sample);
      }
    }
  });
}

TEST(LossTest, ValuesAndSlopesFollowTheDefinitionsAtEveryScale) {
  ForEachLoss([](Sample& s) {
    for (int scale = 0; scale < 3; ++scale) {
      Vector values(Sample::kRows);
      Vector slopes(s.scores.size());
      s.loss->Values(s.labels, s.scores, values);
      s.loss->Slopes(s.labels, s.scores, slopes);
      EXPECT_LT(Difference(s.Differentiate(s.scores, 0.5).values, values), 1e-14);
      for (size_t i = 0; i < Sample::kRows; ++i) {
        const double value = LossValue(s.spec, s.labels[i], s.Of(s.scores, i));
        ASSERT_NEAR(values[i], value, 1e-13 * (1 + value));
        const Vector expected = LossSlopes(s.spec, s.labels[i], s.Of(s.scores, i));
        for (size_t k = 0; k < s.outputs; ++k) {
          ASSERT_NEAR(s.Of(slopes, i)[k], expected[k], 1e-13 * (1 + std::abs(expected[k])));
        }
      }
      for (double& score : s.scores) score *= 9;
    }
  });
}

TEST(LossTest, TheLogisticLossKeepsItsDigitsHoweverSmallItIs) {
  ForEachSimdTarget([] {
    const Sample sample(ProblemFrom("loss {kind: LOGISTIC}").loss(), 2);
    Vector scores(4000);
    for (size_t i = 0; i < scores.size(); ++i) scores[i] = std::pow(i / 200.0, 2);
    Vector values(scores.size());
    sample.loss->Values(Vector(scores.size(), 1), scores, values);
    for (size_t i = 0; i < scores.size(); ++i) {
      ASSERT_NEAR(values[i] / std::log1p(std::exp(-scores[i])), 1, 2e-15) << scores[i];
    }
  });
}

TEST(LossTest, DerivativesMatchFiniteDifferences) {
  ForEachLoss([](const Sample& s) {
    constexpr double kShift = 1e-6;
    constexpr double kSmoothing = 0.8;
    const Sample::Terms at = s.Differentiate(s.scores, kSmoothing);
    for (size_t k = 0; k < s.outputs; ++k) {
      const auto shifted = [&](double shift) {
        Vector scores = s.scores;
        for (size_t i = 0; i < Sample::kRows; ++i) scores[i * s.outputs + k] += shift;
        return s.Differentiate(scores, kSmoothing);
      };
      const Sample::Terms above = shifted(kShift);
      const Sample::Terms below = shifted(-kShift);
      for (size_t i = 0; i < Sample::kRows; ++i) {
        const size_t e = i * s.outputs + k;
        ASSERT_NEAR(at.smoothed[i], LossValue(s.spec, s.labels[i], s.Of(s.scores, i), kSmoothing),
                    1e-11);
        ASSERT_NEAR(at.slopes[e], (above.smoothed[i] - below.smoothed[i]) / (2 * kShift), 1e-6);
        ASSERT_NEAR(at.curvatures[e], (above.slopes[e] - below.slopes[e]) / (2 * kShift), 1e-6);
      }
    }
  });
}

TEST(LossTest, FenchelYoungIsAnEqualityAtTheSlopeAndHoldsElsewhere) {
  ForEachLoss([](const Sample& s) {
    Vector slopes(s.scores.size());
    s.loss->Slopes(s.labels, s.scores, slopes);
    for (const double slack : s.Slack(s.scores, slopes)) ASSERT_NEAR(slack, 0, 1e-11);

    Random random(3);
    for (const double factor : {0.0, 0.3, 0.999, 1.0}) {
      Vector duals = s.Differentiate(s.scores, 0.8).slopes;
      for (double& dual : duals) dual *= factor;
      for (int trial = 0; trial < 10; ++trial) {
        for (const double slack : s.Slack(Normals(duals.size(), random, 2), duals)) {
          ASSERT_TRUE(slack >= -1e-12 && std::isfinite(slack)) << slack;
        }
      }
    }
  });
}

// At the best a, it is a slope of the loss at the score z - q (a - a0).
TEST(LossTest, AscendingEndsAtASlope) {
  ForEachLoss([](const Sample& s) {
    for (const double q : {0.01, 1.0, 30.0}) {
      const Vector stiffness(Sample::kRows, q);
      Vector duals(s.scores.size());
      Vector rates(s.scores.size());
      Vector scores = s.scores;
      for (int step = 0; step < 100; ++step) {
        s.loss->Ascend(s.labels, scores, stiffness, duals, rates);
        for (size_t i = 0; i < scores.size(); ++i) scores[i] = s.scores[i] - q * duals[i];
      }
      for (const double slack : s.Slack(scores, duals)) ASSERT_NEAR(slack, 0, 1e-9) << q;
      for (const double rate : rates) ASSERT_TRUE(rate >= 0 && rate * q <= 1 + 1e-15) << rate;
    }
  });
}

TEST(LossTest, MaxSlopeBoundsTheSlopes) {
  ForEachLoss([](const Sample& s) {
    for (size_t i = 0; i < Sample::kRows; ++i) {
      double reach = 0;
      for (const double z : s.Of(s.scores, i)) {
        reach = std::max({reach, std::abs(z), HasClasses(s.spec) ? 0 : std::abs(z - s.labels[i])});
      }
      double squares = 0;
      for (const double a : LossSlopes(s.spec, s.labels[i], s.Of(s.scores, i))) squares += a * a;
      ASSERT_LE(std::sqrt(squares), s.loss->MaxSlope(reach) * (1 + 1e-15));
    }
  });
}

TEST(LossTest, ExtremeScoresGiveProbabilitiesAndAFiniteLoss) {
  ForEachSimdTarget([] {
    const v1::Loss logistic = ProblemFrom("loss { kind: LOGISTIC }").loss();
    Vector scores = {800, 799, -800, -900, -900, -900};
    Vector values(2);
    MakeLoss(logistic, 3)->Values(Vector{2, 0}, scores, values);
    EXPECT_NEAR(values[0], 1600.313262, 1e-6);
    EXPECT_NEAR(values[1], std::log(3), 1e-14);
    MakeLoss(logistic, 3)->ToMeans(scores);
    EXPECT_LT(Difference(scores, Vector{0.731059, 0.268941, 0, 1. / 3, 1. / 3, 1. / 3}), 1e-6);

    scores = {-1e300, 1e300, std::log(3)};
    values.resize(3);
    MakeLoss(logistic, 2)->Values(Vector{1, 1, 1}, scores, values);
    EXPECT_EQ(values[0], 1e300);
    EXPECT_NEAR(values[1], 0, 1e-300);
    MakeLoss(logistic, 2)->ToMeans(scores);
    EXPECT_LT(Difference(scores, Vector{0, 1, 0.75}), 1e-15);
  });
}

// SIMD exponentials return 0 outside their range, which would make a runaway step look good.
TEST(LossTest, PoissonOverflowIsNeverASmallLoss) {
  ForEachSimdTarget([] {
    const std::unique_ptr loss = MakeLoss(ProblemFrom("loss { kind: POISSON }").loss(), 0);
    Vector values(3);
    loss->Values(Vector{1, 0, 1}, Vector{800, 1e9, 1}, values);
    EXPECT_GT(values[0], 1e300);
    EXPECT_GT(values[1], 1e300);
    EXPECT_NEAR(values[2], std::numbers::e - 2, 1e-15);
  });
}

}  // namespace
}  // namespace talweg::reference
