// The dense block of `auto`: how workers measure it, and how the server searches its faces.
#include "common/math/symmetric.h"
#include "server/methods/objective.h"
#include "tests/methods/bound_rows.h"
#include "tests/methods/census_rows.h"
#include "tests/reference/table.h"
#include "tests/support/test_cluster.h"

namespace talweg::reference {
namespace {

v1::JobSpec Job(const std::string& text, const std::string& problem) {
  v1::JobSpec spec = LibsvmJob(text, ProblemFrom(problem), MethodFrom(""));
  spec.set_shards(4);
  return spec;
}

// Four classes, of which the last has one row in 500.
std::string Readings(size_t rows, size_t features, double density) {
  Random random(1);
  std::string text;
  for (size_t i = 0; i < rows; ++i) {
    text += std::to_string(i % 500 == 7 ? 3 : i % 3);
    for (size_t j = 1; j <= features; ++j) {
      if (random.Uniform() < density) text += fmt::format(" {}:{}", j, random.Uniform() - 0.3);
    }
    text += '\n';
  }
  return text;
}

internal::Sweep AskForBlocks(const talweg::Objective& objective, bool coupled, double rate) {
  internal::Sweep sweep;
  internal::Curvature& request = *sweep.mutable_curvature();
  Assign(request.mutable_shifts(), objective.frame().shifts);
  request.set_coupled(coupled);
  request.set_rate(rate);
  return sweep;
}

TEST(BlocksTest, SoftmaxsHessianIsTheChangeOfItsGradient) {
  constexpr size_t kFeatures = 20;
  for (const double density : {0.15, 1.0}) {
    BoundRows rows(Job(Readings(2000, kFeatures, density), "loss { kind: LOGISTIC } l2: 0"));
    const MethodContext context = rows.Context();
    const talweg::Objective objective(context, Must(SurveyFrame(context, kFeatures, true)));
    const size_t order = context.binding.shape.size();
    Random random(2);
    const Vector point = Normals(order, random);
    const Vector direction = Normals(order, random);
    const auto moved = [&](double length) {
      Vector x = point;
      for (size_t i = 0; i < order; ++i) x[i] += length * direction[i];
      return Must(objective.Evaluate(x, {}, {}));
    };
    const Evaluation ahead = moved(1e-5);
    const Evaluation behind = moved(-1e-5);
    const Evaluation at = Must(objective.Evaluate(point, {}, AskForBlocks(objective, true, 1e300)));
    for (size_t i = 0; i < order; ++i) {
      double product = 0;
      for (size_t j = 0; j < order; ++j) {
        const size_t cell = std::min(i, j) * PaddedOrder(order) + std::max(i, j);
        product += View(at.sum.blocks())[cell] / at.sum.weight() * direction[j];
      }
      ASSERT_NEAR(product, (ahead.gradient()[i] - behind.gradient()[i]) / 2e-5, 1e-8) << density;
    }
  }
}

TEST(BlocksTest, ASampleMeasuresARareClassAsCloselyAsTheOthers) {
  constexpr size_t kFeatures = 5;
  BoundRows rows(Job(Readings(20'000, kFeatures, 1), "loss { kind: LOGISTIC }"));
  const MethodContext context = rows.Context();
  const talweg::Objective objective(context, Must(SurveyFrame(context, kFeatures, true)));
  Vector point(context.binding.shape.size());
  point[3] = -6;
  const auto measure = [&](double rate) {
    return Must(objective.Evaluate(point, {}, AskForBlocks(objective, false, rate))).sum;
  };
  const internal::Sum exact = measure(1e300);
  const internal::Sum sampled = measure(1000 / exact.curvature());
  EXPECT_NEAR(sampled.drawn_terms(), 1000, 100);
  for (size_t k = 0; k < 4; ++k) {
    for (size_t j = 0; j <= kFeatures; ++j) {
      const size_t cell = k * MatrixSize(kFeatures + 1) + j * (PaddedOrder(kFeatures + 1) + 1);
      EXPECT_NEAR(View(sampled.blocks())[cell] / View(exact.blocks())[cell], 1, 0.25) << k;
    }
  }
}

uint64_t RoundsFor(const std::string& text, const std::string& problem) {
  const v1::JobStatus status = Must(TestCluster().Train(Job(text, problem))).status();
  EXPECT_EQ(status.stop_reason(), v1::JobStatus::TOLERANCE) << problem;
  return status.rounds();
}

TEST(BlocksTest, SoftmaxWithFacesGetsItsProof) {
  const std::string text = Census(5000, 6);
  for (const char* faces : {"l1: 1e-5", "constraint { kind: L1_BALL size: 300 }"}) {
    EXPECT_LT(RoundsFor(text, fmt::format("loss {{ kind: LOGISTIC }} {}", faces)), 200) << faces;
  }
}

TEST(BlocksTest, RareColumnsOnFlatPartsHoldUpNoOthers) {
  Random random(1);
  std::string text;
  for (size_t i = 0; i < 20'000; ++i) {
    std::string row;
    double score = 4 * random.Uniform();
    for (size_t first = 1; const size_t size : {7, 50, 2000}) {
      const size_t key = std::exchange(first, first + size) + DrawByPowerLaw(size, random);
      row += fmt::format(" {}:1", key);
      score += 4 * Random(2, key).Uniform();
    }
    text += fmt::format("{}{}\n", score > 8 ? 1 : -1, row);
  }
  EXPECT_LT(RoundsFor(text, "loss { kind: HINGE } l2: 5e-6"), 200);
}

}  // namespace
}  // namespace talweg::reference
