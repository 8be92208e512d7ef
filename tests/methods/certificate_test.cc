// The parts of the proof that a finished job does not show.
#include <numeric>

#include "server/methods/auto/auto_method.h"
#include "server/methods/auto/dual_ascent.h"
#include "server/methods/balance.h"
#include "server/methods/objective.h"
#include "tests/methods/bound_rows.h"
#include "tests/reference/table.h"

namespace talweg::reference {
namespace {

// Each class is mistaken only for its neighbours, so factors alone would take very long to balance.
TEST(BalanceTest, SlopesOfManyOrderedClassesSumToZero) {
  constexpr size_t kClasses = 300;
  Random random(1);
  Table table{.outputs = kClasses};
  for (size_t i = 0; i < 4 * kClasses; ++i) {
    const double label = i % kClasses;
    table.rows.push_back({{label + Normal(random)}, label, 0.5 + random.Uniform()});
  }
  BoundRows rows(JobFor(table, ProblemFrom("loss { kind: LOGISTIC }")));
  const talweg::Objective objective(rows.Context());
  Vector point(2 * kClasses);
  for (size_t k = 0; k < kClasses; ++k) {
    point[k] = -0.5 * k * k;
    point[kClasses + k] = k;
  }
  const Evaluation plain = Must(objective.Evaluate(point, {}, {}));
  internal::Sweep request;
  Assign(request.mutable_scales(),
         BalancingScales(objective.context().binding, View(plain.sum.balance())));
  const Evaluation balanced = Must(objective.Evaluate(point, {}, request));

  EXPECT_THAT(Vector(plain.gradient().begin(), plain.gradient().begin() + kClasses),
              testing::Contains(testing::Gt(1e-4)));
  for (size_t k = 0; k < kClasses; ++k) {
    EXPECT_NEAR(balanced.gradient()[k], 0, 1e-16);
  }
  // Every row must be left with probabilities, or the conjugate would be infinite.
  const std::span scales = View(request.scales());
  EXPECT_GE(std::ranges::min(scales), 0);
  const double shares = std::accumulate(scales.begin() + kClasses, scales.end(), 0.0);
  EXPECT_GT(shares, 1e-6);
  EXPECT_LE(std::ranges::max(scales.first(kClasses)) + shares, 1 + 1e-12);
}

TEST(GapTest, EveryStepShowsATrueGapThatFallsWithoutRoundsOfItsOwn) {
  // With many shards the L2 penalty gets Newton steps too, and with three a dual ascent.
  const std::vector<std::pair<std::string, uint32_t>> cases = {
      {"l2: 1e-3", DualAscent::kMostShards + 1},
      {"l2: 1e-3", 3},
      {"l1: 1e-3", 3},
      {"l1: 1e-3 no_intercept: true", 3}};
  for (const auto& [text, shards] : cases) {
    SCOPED_TRACE(text);
    const v1::Problem problem = ProblemFrom("loss { kind: LOGISTIC } " + text);
    const Table table =
        RandomTable(problem.loss(), {.rows = 400, .features = 1600, .density = 0.02}, 1);
    BoundRows rows(JobFor(table, problem), shards);
    // On all columns: working sets can prove something only between two sets.
    const auto method = MakeAutoMethod(MethodFrom("kind: AUTO tolerance: 1e-9"), rows.Context());
    const MethodProgress& progress = method->progress();
    double bound = 0;
    double early_bound = 0;
    while (progress.stop_reason == v1::JobStatus::STOP_REASON_UNSPECIFIED) {
      ASSERT_TRUE(method->Step().ok());
      if (!progress.objective) continue;
      ASSERT_TRUE(progress.gap);
      bound = std::max(bound, *progress.objective - *progress.gap);
      // The first rounds that are spent on a proof come later.
      if (progress.steps <= 10) early_bound = bound;
    }
    EXPECT_LE(bound, *progress.objective * (1 + 1e-12));
    EXPECT_GT(early_bound, 0.5 * bound);
  }
}

}  // namespace
}  // namespace talweg::reference
