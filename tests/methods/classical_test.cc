// The steps of the classical methods, through whole jobs.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "common/math/row_sampler.h"
#include "tests/reference/optimum.h"
#include "tests/support/status_matchers.h"
#include "tests/support/test_cluster.h"

namespace talweg::reference {
namespace {

// Runs a method on dense rows. The sampler tells only which rows a step has.
Iterates RunPlainly(const Table& table, const v1::Problem& problem, v1::Method method) {
  if (method.kind() == v1::Method::GD) method.set_batch_all(true);
  const RowSampler sampler(method, table.rows.size(), /*seed=*/0);
  Iterates iterates(method, Space(problem, table.features(), table.outputs));
  std::deque<Vector> seen(method.staleness() + 1, iterates.last);
  for (uint64_t t = 1; t <= method.steps(); ++t) {
    std::vector<size_t> batch;
    sampler.ForEach(t, [&](uint64_t row) { batch.push_back(row); });
    iterates.Step(BatchGradient(table, problem.loss(), seen.front(), batch));
    seen.pop_front();
    seen.push_back(iterates.last);
  }
  return iterates;
}

class ClassicalTest : public testing::Test {
 protected:
  void ExpectIterates(const Table& table, v1::JobSpec spec, uint32_t shards,
                      const Iterates& expected) {
    spec.set_shards(shards);
    const v1::Model model = Must(cluster_.Train(spec));
    const auto point = [&](v1::GetModelRequest::Iterate iterate) {
      return PointOf(Must(cluster_.Model(model.status().job(), iterate)), table);
    };
    EXPECT_EQ(model.status().steps(), expected.steps);
    EXPECT_EQ(model.status().stop_reason(), v1::JobStatus::STEPS);
    EXPECT_LT(Difference(point(v1::GetModelRequest::LAST), expected.last), 1e-9);
    EXPECT_LT(Difference(point(v1::GetModelRequest::AVERAGE), expected.Average()), 1e-9);
  }

  void ExpectPlainSteps(const std::string& problem_text, const std::string& method_text,
                        const TableShape& shape, uint32_t shards) {
    SCOPED_TRACE(problem_text + " " + method_text);
    const v1::Problem problem = ProblemFrom(problem_text);
    const v1::Method method = MethodFrom(method_text);
    const Table table = RandomTable(problem.loss(), shape, 1);
    ExpectIterates(table, JobFor(table, problem, method), shards,
                   RunPlainly(table, problem, method));
  }

  // Row i has only feature i, and a loss whose slope is -1/2 wherever the method gets to. So a
  // weight adds up its row's visits. Returns how often each row of `weights` was in a batch.
  Vector CountVisits(const Vector& weights, const std::string& method, uint32_t shards) {
    Table table;
    for (size_t i = 0; i < weights.size(); ++i) {
      table.rows.push_back({.x = Vector(weights.size()), .label = 1e12, .weight = weights[i]});
      table.rows[i].x[i] = 1;
    }
    v1::JobSpec spec =
        JobFor(table, ProblemFrom("loss { kind: QUANTILE } l2: 0 no_intercept: true"),
               MethodFrom("kind: SGD step_size: 2 output: LAST " + method));
    spec.set_shards(shards);
    const Vector point = PointOf(Must(cluster_.Train(spec)), table);
    Vector visits(weights.size());
    for (size_t i = 0; i < visits.size(); ++i) {
      const double factor = weights.size() * weights[i] / TotalWeight(table);
      visits[i] = point[i + 1] * spec.method().batch_rows() / factor;
    }
    return visits;
  }

  TestCluster cluster_{/*workers=*/2};
};

TEST_F(ClassicalTest, GdTakesThePlainStepsOnEverySetAndSchedule) {
  for (const std::string& set : AllSets()) {
    for (const char* schedule : {"CONSTANT", "INVERSE_SQRT", "INVERSE"}) {
      for (const int steps : {1, 2, 3, 25}) {
        ExpectPlainSteps(
            set + "loss { kind: LOGISTIC } l2: 0.05",
            fmt::format("kind: GD step_size: 0.9 steps: {} schedule: {}", steps, schedule), {}, 3);
      }
    }
  }
}

TEST_F(ClassicalTest, GdTakesThePlainStepsForEveryLoss) {
  for (const std::string& loss : AllLosses()) {
    for (const char* rest : {"l2: 0.1 no_intercept: true", "l1: 0.02 l2: 0"}) {
      ExpectPlainSteps(loss + rest, "kind: GD step_size: 0.1 steps: 20",
                       {.classes = 4, .density = 0.4, .weights = true, .offsets = true}, 4);
    }
  }
}

// Batches of 2 travel as lists of entries, and batches of 50 as whole vectors.
TEST_F(ClassicalTest, SparseAndDenseRoundsTakeThePlainStepsOfEveryRule) {
  for (const char* rule : {"SGD", "MOMENTUM", "NESTEROV", "ADAGRAD", "RMSPROP", "ADAM"}) {
    for (const int batch : {2, 50}) {
      for (const size_t classes : {2, 3}) {
        for (const std::string set : {"", "constraint { kind: L2_BALL size: 0.5 } ", "l1: 0.01 "}) {
          ExpectPlainSteps(
              set + "loss { kind: LOGISTIC } l2: 0.05",
              fmt::format("kind: {} batch_rows: {} step_size: 0.02 steps: 30", rule, batch),
              {.features = 40,
               .classes = classes,
               .density = 0.1,
               .weights = true,
               .offsets = true},
              1);
        }
      }
    }
  }
}

TEST_F(ClassicalTest, ReviewsInALongRunDoNotDisturbTheSteps) {
  ExpectPlainSteps("loss { kind: HINGE } l2: 0.1 constraint { kind: L2_BALL size: 0.7 }",
                   "kind: SGD batch_rows: 1 step_size: 0.1 steps: 3000",
                   {.features = 40, .density = 0.05}, 1);
}

TEST_F(ClassicalTest, AStaleGradientIsTakenAtAnEarlierIterate) {
  for (const int staleness : {1, 4, 50}) {
    const std::string common = fmt::format("step_size: 0.1 steps: 30 staleness: {} ", staleness);
    const TableShape shape{.features = 40, .density = 0.1};
    const std::string problem = "loss { kind: LOGISTIC } l2: 0.05";
    ExpectPlainSteps(problem, common + "kind: GD", shape, 3);
    ExpectPlainSteps(problem, common + "kind: SGD batch_rows: 2", shape, 1);
    ExpectPlainSteps(problem, common + "kind: ADAM batch_rows: 50", shape, 1);
  }
}

TEST_F(ClassicalTest, LocalStepsOnOneShardAreOrdinarySteps) {
  for (const std::string rule : {"SGD", "MOMENTUM", "ADAM"}) {
    ExpectPlainSteps("loss { kind: LOGISTIC } l2: 0.05 constraint { kind: L2_BALL size: 0.5 }",
                     "batch_all: true step_size: 0.1 steps: 23 local_steps: 5 kind: " + rule,
                     {.classes = 3, .weights = true}, 1);
  }
}

// With more shards than bytes, each row has a shard to itself.
TEST_F(ClassicalTest, LocalStepsAreAveragedByTheWeightOfEachShard) {
  const v1::Problem problem = ProblemFrom("loss { kind: SQUARED } l2: 0.1");
  const v1::Method method =
      MethodFrom("kind: SGD batch_rows: 2 step_size: 0.1 steps: 12 local_steps: 4");
  const Table table{{{{1, 2}, 3, 1}, {{-1, 0}, 1, 4}, {{2, -1}, -2, 2}}};
  Iterates expected(method, Space(problem, 2, 1));
  for (int round = 0; round < 3; ++round) {
    Vector last(3);
    Vector sum(3);
    for (const Row& row : table.rows) {
      Iterates local = expected;
      for (int t = 0; t < 4; ++t) local.Step(Gradient({{row}}, problem.loss(), local.last));
      for (size_t i = 0; i < 3; ++i) {
        last[i] += row.weight / TotalWeight(table) * local.last[i];
        sum[i] += row.weight / TotalWeight(table) * local.sum[i];
      }
    }
    expected.last = last;
    expected.sum = sum;
    expected.steps += 4;
  }
  ExpectIterates(table, JobFor(table, problem, method), 100, expected);
}

TEST_F(ClassicalTest, TheOutputIsTheAverageTheLastOrTheBetterOne) {
  const v1::Problem problem = ProblemFrom("loss { kind: SQUARED } l2: 0.01");
  const Table table = RandomTable(problem.loss(), {}, 1);
  // The last iterate wins without noise, and the average with it.
  for (const std::string method : {"kind: GD steps: 20 step_size: 0.1 ",
                                   "kind: SGD batch_rows: 1 steps: 400 step_size: 0.1 "}) {
    const Iterates expected = RunPlainly(table, problem, MethodFrom(method));
    const auto output = [&](const std::string& choice) {
      return PointOf(Must(cluster_.Train(JobFor(table, problem, MethodFrom(method + choice)))),
                     table);
    };
    EXPECT_LT(Difference(output("output: LAST"), expected.last), 1e-9);
    EXPECT_LT(Difference(output("output: AVERAGE"), expected.Average()), 1e-9);
    const bool noisy = expected.method.kind() == v1::Method::SGD;
    EXPECT_LT(Difference(output(""), noisy ? expected.Average() : expected.last), 1e-9);
  }
}

TEST_F(ClassicalTest, PassesAndDefaultsSetTheNumberOfSteps) {
  const v1::Problem problem = ProblemFrom("loss { kind: LOGISTIC }");
  const Table table = RandomTable(problem.loss(), {.rows = 100}, 1);
  const auto steps = [&](const std::string& method) {
    return Must(cluster_.Train(JobFor(table, problem, MethodFrom(method)))).status().steps();
  };
  EXPECT_EQ(steps("kind: GD"), 10);
  EXPECT_EQ(steps("kind: ADAM"), 16);
  EXPECT_EQ(steps("kind: SGD passes: 2.5 batch_rows: 10"), 25);
  EXPECT_EQ(steps("kind: SGD passes: 1.1 batch_rows: 10"), 11);
  EXPECT_EQ(steps("kind: SGD one_pass: true batch_rows: 30"), 4);
}

TEST_F(ClassicalTest, BatchesAreUnbiasedHoweverTheRowsAreSpread) {
  for (const int rows : {3, 30}) {
    Vector weights(rows);
    for (int i = 0; i < rows; ++i) weights[i] = 1 + i % 4;
    for (const uint32_t shards : {1, 7, 40}) {
      for (const int batch : {2, 40}) {
        SCOPED_TRACE(fmt::format("{} rows, {} shards, batches of {}", rows, shards, batch));
        constexpr int kDraws = 3000;
        const double mean = 1.0 * kDraws / rows;
        double total = 0;
        for (const double visits : CountVisits(
                 weights, fmt::format("batch_rows: {} steps: {}", batch, kDraws / batch), shards)) {
          EXPECT_NEAR(visits, std::round(visits), 1e-8);
          EXPECT_NEAR(visits, mean, 4.5 * std::sqrt(mean));
          total += visits;
        }
        EXPECT_NEAR(total, kDraws, 1e-7);
      }
    }
  }
}

TEST_F(ClassicalTest, OnePassUsesEachRowOnce) {
  const Vector ones(60, 1);
  for (const uint32_t shards : {1, 7, 100}) {
    for (const std::string method :
         {"batch_rows: 1", "batch_rows: 4 staleness: 2", "batch_rows: 60"}) {
      EXPECT_LT(Difference(CountVisits(ones, "one_pass: true " + method, shards), ones), 1e-12)
          << method << ", shards: " << shards;
    }
  }
  const std::string local = "one_pass: true batch_rows: 1 local_steps: 4";
  EXPECT_LT(Difference(CountVisits(ones, local, 1), ones), 1e-12);
  EXPECT_THAT(CountVisits(ones, local, 7), testing::Each(testing::Gt(0)));
}

TEST_F(ClassicalTest, SortedRowsInUnequalFilesTrainAsWellAsShuffledOnes) {
  const v1::Problem problem = ProblemFrom("loss { kind: LOGISTIC } l2: 0.01");
  const Table shuffled = RandomTable(problem.loss(), {.rows = 1500}, 1);
  std::vector<Row> rows = shuffled.rows;
  std::ranges::sort(rows, {}, &Row::label);
  const double least = LeastByNewton(shuffled, problem);
  for (const char* method : {"batch_rows: 2 passes: 1", "batch_rows: 8 one_pass: true",
                             "batch_rows: 2 passes: 3 local_steps: 20"}) {
    v1::JobSpec even = LibsvmJob(shuffled.Libsvm(), problem,
                                 MethodFrom(fmt::format("kind: SGD step_size: 0.2 {}", method)));
    even.set_shards(5);
    v1::JobSpec sorted = even;
    sorted.clear_files();
    for (const auto& [from, to] : {std::pair{0, 20}, {20, 20}, {20, 1300}, {1300, 1500}}) {
      sorted.add_files()->set_content(Table{{rows.begin() + from, rows.begin() + to}}.Libsvm());
    }
    const auto mean_error = [&](v1::JobSpec spec) {
      double sum = 0;
      for (int seed = 0; seed < 8; ++seed) {
        spec.set_seed(seed);
        sum += Must(cluster_.Train(spec)).status().objective() - least;
      }
      return sum / 8;
    };
    const double error = mean_error(sorted);
    EXPECT_LT(error, 2 * mean_error(even)) << method;
    EXPECT_LT(error, 0.02 * least) << method;
  }
}

// The columns differ in scale, so a Euclidean projection would settle far from the optimum.
TEST_F(ClassicalTest, EveryRuleReachesTheOptimumUnderABall) {
  for (const std::string ball : {"L2_BALL", "L1_BALL"}) {
    const v1::Problem problem =
        ProblemFrom("loss { kind: SQUARED } constraint { size: 0.3 kind: " + ball + " }");
    Table table = RandomTable(problem.loss(), {}, 1);
    for (Row& row : table.rows) row.x[0] *= 3;
    const double least = LeastByGradients(table, problem);
    for (const char* rule : {"GD step_size: 0.1", "MOMENTUM step_size: 0.05",
                             "NESTEROV step_size: 0.05", "ADAGRAD step_size: 0.5",
                             "RMSPROP step_size: 0.2 schedule: INVERSE", "ADAM step_size: 0.02"}) {
      const v1::Method method =
          MethodFrom(fmt::format("batch_all: true steps: 600 kind: {}", rule));
      EXPECT_NEAR(Must(cluster_.Train(JobFor(table, problem, method))).status().objective(), least,
                  1e-6 * least)
          << rule << " " << ball;
    }
  }
}

TEST_F(ClassicalTest, TheDefaultStepMakesProgressAtAnyScale) {
  for (const std::string& loss : AllLosses()) {
    const v1::Problem problem = ProblemFrom(loss + "l2: 0.001");
    for (const double scale : {1e-4, 1e5}) {
      Table table = RandomTable(problem.loss(), {.rows = 200}, 1);
      for (Row& row : table.rows) row.x[1] *= scale;
      for (const std::string rule : {"GD", "SGD", "NESTEROV", "ADAM"}) {
        const absl::StatusOr<v1::Model> model =
            cluster_.Train(JobFor(table, problem, MethodFrom("kind: " + rule)));
        ASSERT_THAT(model, IsOk()) << loss << rule << " " << scale;
        EXPECT_LT(model->status().objective(), Objective(table, problem, Vector(6)))
            << loss << rule << " " << scale;
      }
    }
  }
}

TEST_F(ClassicalTest, ADivergingStepSizeIsNamed) {
  for (const std::string method : {"GD", "GD steps: 5000", "SGD batch_rows: 1 passes: 100",
                                   "MOMENTUM", "SGD local_steps: 500 steps: 5000"}) {
    const absl::Status status = cluster_
                                    .Train(LibsvmJob("3 1:1000\n5 1:2000\n7 1:3000\n",
                                                     ProblemFrom("loss { kind: SQUARED }"),
                                                     MethodFrom("step_size: 1 kind: " + method)))
                                    .status();
    EXPECT_THAT(status.ToString(), testing::HasSubstr("diverged")) << method;
    EXPECT_THAT(status.ToString(), testing::HasSubstr("--step-size")) << method;
  }
}

}  // namespace
}  // namespace talweg::reference
