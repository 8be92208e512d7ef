// What a job reports about its model is true, and the default method reaches the optimum.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "tests/reference/optimum.h"
#include "tests/support/status_matchers.h"
#include "tests/support/test_cluster.h"

namespace talweg::reference {
namespace {

struct RandomProblem {
  std::string description;
  v1::Problem problem;
  Table table;
  uint32_t shards;
};

// Every set with every mix of penalties. The rest is left to chance.
std::vector<RandomProblem> RandomProblems(const std::string& loss, size_t rows = 70,
                                          size_t features = 3) {
  std::vector<RandomProblem> problems;
  for (const std::string& set : AllSets()) {
    for (const char* penalty : {"l2: 0.02", "l2: 0 l1: 0.03", "l2: 0.1 l1: 0.01", "l2: 0"}) {
      const uint64_t seed = problems.size();
      Random random(seed, loss.size());
      const auto coin = [&] { return random.Below(2) == 0; };
      const std::string text = loss + set + penalty + (coin() ? " no_intercept: true" : "");
      const TableShape shape{.rows = rows,
                             .features = features + random.Below(3),
                             .classes = coin() ? 2U : 3U,
                             .density = coin() ? 1 : 0.4,
                             .weights = coin(),
                             .offsets = coin()};
      const v1::Problem problem = ProblemFrom(text);
      const Table table = RandomTable(problem.loss(), shape, seed);
      problems.push_back({fmt::format("problem {}: {}, {} outputs", seed, text, table.outputs),
                          problem, table, coin() ? 1U : 3U});
    }
  }
  return problems;
}

class RandomProblemTest : public testing::TestWithParam<std::string> {
 protected:
  v1::Model Train(const RandomProblem& random, const std::string& method) {
    v1::JobSpec spec = JobFor(random.table, random.problem, MethodFrom(method));
    spec.set_shards(random.shards);
    return Must(cluster_.Train(spec));
  }

  TestCluster cluster_;
};

TEST_P(RandomProblemTest, EveryMethodIsFeasibleAndReportsTheTruth) {
  for (const RandomProblem& random : RandomProblems(GetParam())) {
    SCOPED_TRACE(random.description);
    const Table& table = random.table;
    const Space space(random.problem, table.features(), table.outputs);
    double least = LeastByGradients(table, random.problem);
    std::vector<std::pair<std::string, double>> lower_bounds;
    for (const std::string method :
         {"", "tolerance: 1e-10", "kind: GD steps: 200", "kind: SGD batch_rows: 4 staleness: 2",
          "kind: SGD batch_rows: 4 local_steps: 5", "kind: MOMENTUM", "kind: NESTEROV output: LAST",
          "kind: ADAGRAD batch_all: true steps: 100", "kind: RMSPROP output: AVERAGE",
          "kind: ADAM batch_rows: 8"}) {
      SCOPED_TRACE(method);
      const v1::Model model = Train(random, method);
      const Vector point = PointOf(model, table);
      const double objective = Objective(table, random.problem, point);
      EXPECT_NEAR(model.status().objective(), objective, 1e-12 * objective);
      EXPECT_TRUE(space.Contains(std::span(point).subspan(table.outputs)));
      if (random.problem.no_intercept()) {
        EXPECT_THAT(model.intercept(), testing::Each(0));
      }
      ASSERT_TRUE(model.status().has_gap());
      EXPECT_LE(model.status().gap(), model.status().objective());
      least = std::min(least, objective);
      lower_bounds.emplace_back(method, objective - model.status().gap());
    }
    for (const auto& [method, bound] : lower_bounds) {
      EXPECT_LE(bound, least * (1 + 1e-12)) << method;
    }
  }
}

// Problems of over 10,000 values stop at the tolerance, so their gap has more room to be wrong.
TEST_P(RandomProblemTest, ALooseGapCoversTheDistanceToATighterRun) {
  for (const RandomProblem& random : RandomProblems(GetParam(), 1700, 15)) {
    SCOPED_TRACE(random.description);
    const v1::JobStatus loose = Train(random, "tolerance: 1e-2").status();
    EXPECT_EQ(loose.stop_reason(), v1::JobStatus::TOLERANCE);
    EXPECT_LE(loose.gap(), 1e-2 * loose.objective());
    const Vector point = PointOf(Train(random, ""), random.table);
    const Space space(random.problem, random.table.features(), random.table.outputs);
    ASSERT_TRUE(space.Contains(std::span(point).subspan(space.outputs)));
    EXPECT_LE(loose.objective() - loose.gap(),
              Objective(random.table, random.problem, point) * (1 + 1e-12));
  }
}

class CertifiedTest : public RandomProblemTest {};

TEST_P(CertifiedTest, AutoEndsWithinTheTolerance) {
  for (const RandomProblem& random : RandomProblems(GetParam())) {
    for (const double tolerance : {1e-4, 1e-8}) {
      const v1::JobStatus status = Train(random, fmt::format("tolerance: {}", tolerance)).status();
      EXPECT_TRUE(status.stop_reason() == v1::JobStatus::TOLERANCE &&
                  status.gap() <= tolerance * status.objective())
          << random.description << ", tolerance " << tolerance << "\n"
          << status.ShortDebugString();
    }
  }
}

// A weight is 0 at the optimum if its slope there is below l1.
TEST_P(RandomProblemTest, L1GivesExactZeros) {
  const v1::Problem problem = ProblemFrom(GetParam() + "l1: 0.05");
  Table table = RandomTable(problem.loss(), {.rows = 200}, 1);
  Random random(2);
  for (Row& row : table.rows) row.x.insert(row.x.end(), {0.04 * Normal(random), 0.02});
  for (const char* method :
       {"", "kind: GD output: LAST steps: 300 step_size: 0.1",
        "kind: ADAM batch_all: true output: LAST steps: 300 step_size: 0.02"}) {
    const Vector point = PointOf(Train({"", problem, table, 2}, method), table);
    EXPECT_EQ(point[6], 0) << method;
    EXPECT_EQ(point[7], 0) << method;
    EXPECT_THAT(std::span(point).subspan(1, 5), testing::Contains(testing::Ne(0))) << method;
  }
}

std::string LossName(const testing::TestParamInfo<std::string>& info) {
  return v1::Loss::Kind_Name(ProblemFrom(info.param).loss().kind());
}

INSTANTIATE_TEST_SUITE_P(Losses, RandomProblemTest, testing::ValuesIn(AllLosses()), LossName);
INSTANTIATE_TEST_SUITE_P(Losses, CertifiedTest, testing::ValuesIn(AllLosses()), LossName);

// Spoils a random table for each loss, and trains on it with default flags. The tables have over
// 10,000 values, since smaller problems are solved to rounding.
void ExpectOptimum(const std::function<void(Table&)>& spoil,
                   const TableShape& shape = {.rows = 2500, .features = 6},
                   const std::vector<std::string>& losses = AllLosses()) {
  for (const std::string& loss : losses) {
    SCOPED_TRACE(loss);
    Table table = RandomTable(ProblemFrom(loss).loss(), shape, 1);
    spoil(table);
    const v1::Model model = Must(TestCluster().Train(JobFor(table, ProblemFrom(loss))));
    const v1::JobStatus& status = model.status();
    EXPECT_TRUE(status.stop_reason() == v1::JobStatus::TOLERANCE &&
                status.gap() <= 1e-4 * status.objective())
        << status.ShortDebugString();
    const double objective = Objective(table, model.problem(), PointOf(model, table));
    EXPECT_NEAR(status.objective(), objective, 1e-9 * objective);
    if (HasKinks(model.problem().loss())) continue;
    const double least = LeastByNewton(table, model.problem());
    EXPECT_NEAR(objective, least, status.gap() + 1e-9 * least);
  }
}

TEST(RobustnessTest, ColumnsWhoseScalesDifferByABillion) {
  ExpectOptimum([](Table& table) {
    for (Row& row : table.rows) {
      row.x[0] *= 1e9;
      row.x[1] *= 1e4;
      row.x[2] *= 1e-3;
    }
  });
}

TEST(RobustnessTest, Timestamps) {
  ExpectOptimum([](Table& table) {
    for (Row& row : table.rows) row.x[0] = std::round(1.7e9 + 1e5 * row.x[0]);
  });
}

TEST(RobustnessTest, ConstantAndDuplicatedColumns) {
  ExpectOptimum([](Table& table) {
    for (Row& row : table.rows) row.x.insert(row.x.end(), {0, 1, 2024, row.x[0], -50 * row.x[1]});
  });
}

TEST(RobustnessTest, LabelsInTheMillions) {
  ExpectOptimum(
      [](Table& table) {
        for (Row& row : table.rows) row.label = std::round(3e7 + 2e6 * row.label);
      },
      {.rows = 2500, .features = 6},
      {"loss { kind: SQUARED }", "loss { kind: HUBER parameter: 1e6 }", "loss { kind: QUANTILE }",
       "loss { kind: POISSON }"});
}

TEST(RobustnessTest, OnePositiveInTenThousand) {
  ExpectOptimum(
      [](Table& table) {
        for (size_t i = 0; i < table.rows.size(); ++i) table.rows[i].label = i == 4321 ? 1 : 0;
      },
      {.rows = 10000, .features = 3},
      {"loss { kind: LOGISTIC }", "loss { kind: HINGE }", "loss { kind: SQUARED_HINGE }",
       "loss { kind: POISSON }"});
}

TEST(RobustnessTest, MoreFeaturesThanRows) {
  ExpectOptimum([](Table& /*table*/) {}, {.rows = 80, .features = 130});
}

// The weights can fit every label, so nothing but 0 is a true lower bound.
TEST(RobustnessTest, MoreFeaturesThanRowsAndNoPenalty) {
  const v1::Problem problem = ProblemFrom("loss { kind: SQUARED } l2: 0");
  const Table table = RandomTable(problem.loss(), {.rows = 80, .features = 130}, 1);
  const v1::JobStatus status = Must(TestCluster().Train(JobFor(table, problem))).status();
  EXPECT_LT(status.objective(), 1e-9);
  EXPECT_NEAR(status.gap(), status.objective(), 1e-15);
}

// With kinks and no L2 penalty the problem is a linear programme. A model trained with a slight L2
// penalty comes from other steps, and cannot lie under the bound that is proven without one.
TEST(RobustnessTest, WideLinearProgrammes) {
  const std::string hinge = "loss { kind: HINGE } ";
  const std::string quantile = "loss { kind: QUANTILE parameter: 0.8 } ";
  const std::vector<std::pair<std::string, TableShape>> cases = {
      {hinge + "l1: 1e-3", {}},
      {hinge + "l1: 3e-3 no_intercept: true", {.classes = 3}},
      {hinge + "constraint { kind: L1_BALL size: 20 }", {.weights = true}},
      {hinge + "constraint { kind: BOX lower: -0.01 upper: 0.02 }", {}},
      {quantile + "l1: 1e-3", {.weights = true, .offsets = true}},
      {quantile + "constraint { kind: SIMPLEX size: 30 }", {}}};
  TestCluster cluster;
  for (auto [text, shape] : cases) {
    SCOPED_TRACE(text);
    shape.rows = 200;
    shape.features = 1600;
    shape.density = 0.04;
    const v1::Problem problem = ProblemFrom(text);
    const Table table = RandomTable(problem.loss(), shape, 1);
    const v1::Model model = Must(cluster.Train(JobFor(table, problem)));
    const v1::JobStatus& status = model.status();
    EXPECT_TRUE(status.stop_reason() == v1::JobStatus::TOLERANCE &&
                status.gap() <= 1e-4 * status.objective())
        << status.ShortDebugString();
    const Vector point = PointOf(model, table);
    const Space space(problem, table.features(), table.outputs);
    EXPECT_TRUE(space.Contains(std::span(point).subspan(table.outputs)));
    EXPECT_NEAR(status.objective(), Objective(table, problem, point), 1e-9 * status.objective());
    if (problem.l1() > 0) {
      EXPECT_GT(std::ranges::count(point, 0.0), 1200 * table.outputs);
    }
    const v1::Model ridged = Must(cluster.Train(
        JobFor(table, ProblemFrom(text + " l2: 1e-4"), MethodFrom("tolerance: 1e-2"))));
    EXPECT_LE(status.objective() - status.gap(), Objective(table, problem, PointOf(ridged, table)));
  }
}

// The problem is all but linear, so Newton steps stall and others have to finish it.
TEST(RobustnessTest, KinksOnWideDataWithATraceOfL2) {
  const v1::Problem problem = ProblemFrom("loss { kind: HINGE } l1: 1e-3 l2: 1e-9");
  const Table table =
      RandomTable(problem.loss(), {.rows = 200, .features = 3000, .density = 0.02}, 1);
  const v1::Model model = Must(TestCluster().Train(JobFor(table, problem)));
  EXPECT_EQ(model.status().stop_reason(), v1::JobStatus::TOLERANCE);
  EXPECT_NEAR(model.status().objective(), Objective(table, problem, PointOf(model, table)), 1e-10);
}

// Long rows make the default penalty a very weak one.
TEST(RobustnessTest, KinksOnWideDataWithLongRows) {
  ExpectOptimum(
      [](Table& table) {
        for (Row& row : table.rows) {
          for (double& x : row.x) x = 30 * std::abs(x);
        }
      },
      {.rows = 200, .features = 1600, .density = 0.04},
      {"loss { kind: HINGE }", "loss { kind: QUANTILE }"});
}

TEST(RobustnessTest, RowsSortedByLabel) {
  ExpectOptimum([](Table& table) { std::ranges::sort(table.rows, {}, &Row::label); });
}

}  // namespace
}  // namespace talweg::reference
