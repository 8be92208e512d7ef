#include <google/protobuf/text_format.h>

#include <cmath>
#include <optional>

#include "common/base/permutation.h"
#include "common/model/evaluation.h"
#include "tests/reference/table.h"
#include "tests/support/status_matchers.h"
#include "tests/support/test_cluster.h"

namespace talweg::reference {
namespace {

using Code = absl::StatusCode;
using Status = v1::JobStatus;
using testing::Contains;
using testing::HasSubstr;

v1::Problem Logistic() { return ProblemFrom("loss { kind: LOGISTIC }"); }

v1::JobSpec With(const std::string& selection, v1::JobSpec spec) {
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(selection, spec.mutable_selection()));
  return spec;
}

v1::Model Train(const v1::JobSpec& spec) { return Must(TestCluster().Train(spec)); }

v1::Validation::Candidate Best(const v1::Model& model) {
  const v1::Validation& validation = model.status().validation();
  return validation.path().at(static_cast<int>(validation.best()));
}

Vector Metrics(const v1::Validation::Candidate& candidate) {
  Vector values;
  for (const auto& metric : candidate.metrics()) values.push_back(metric.value());
  return values;
}

Vector Eval(const v1::Model& model, const Table& table) {
  ThreadPool pool(1);
  const NamedFile file{"held.csv", MemoryFile(table.Csv())};
  const Scorecard evaluation = Must(Evaluate(model, {&file, 1}, pool));
  Vector values;
  for (const Scorecard::Metric& metric : evaluation.metrics)
    values.push_back(metric.value.value_or(0));
  return values;
}

// The rows outside and inside [begin, end) of the order in which seed 0 shuffles them.
std::pair<Table, Table> Split(const Table& table, size_t begin, size_t end) {
  const Permutation order(table.rows.size(), Random(~uint64_t{0}).Next());
  std::pair<Table, Table> parts({.outputs = table.outputs}, {.outputs = table.outputs});
  for (size_t i = 0; i < table.rows.size(); ++i) {
    (order[i] >= begin && order[i] < end ? parts.second : parts.first)
        .rows.push_back(table.rows[i]);
  }
  return parts;
}

TEST(ValidationTest, AFractionEqualsAFitAndAnEvalOnSeparateFiles) {
  for (const std::string& loss : AllLosses()) {
    for (const size_t classes : {2, 3}) {
      v1::Problem problem = ProblemFrom(loss);
      if (classes > 2 && !HasClasses(problem.loss())) continue;
      SCOPED_TRACE(loss);
      problem.set_standardize(true);
      const Table table = RandomTable(problem.loss(),
                                      {.rows = 200,
                                       .classes = classes,
                                       .density = 0.8,
                                       .weights = true,
                                       .offsets = classes == 2},
                                      1);
      const auto [fitted, held] = Split(table, 0, 50);
      const v1::Model separate = Train(JobFor(fitted, problem));
      const v1::Model whole = Train(JobFor(table, problem));
      for (const uint32_t shards : {1, 5}) {
        v1::JobSpec spec = With("fraction: 0.25", JobFor(table, problem));
        spec.set_shards(shards);
        const v1::Model model = Train(spec);
        EXPECT_EQ(model.status().validation().rows(), 50);
        EXPECT_NEAR(Best(model).l2() / separate.problem().l2(), 1, 1e-12);
        EXPECT_LT(Difference(Metrics(Best(model)), Eval(separate, held)),
                  HasKinks(problem.loss()) ? 1e-3 : 1e-5);
        EXPECT_NEAR(model.problem().l2() / whole.problem().l2(), 1, 1e-12);
        EXPECT_NEAR(model.status().objective(), whole.status().objective(),
                    model.status().gap() + whole.status().gap() + 1e-12);
      }
    }
  }
}

TEST(ValidationTest, AClassicalMethodSeesTheOtherRowsAsIfThereWereNoMore) {
  const Table table = RandomTable(Logistic().loss(), {.rows = 300, .weights = true}, 2);
  const auto [fitted, held] = Split(table, 0, 60);
  for (const char* method :
       {"kind: SGD batch_rows: 4 passes: 3", "kind: ADAM batch_rows: 8 one_pass: true",
        "kind: SGD batch_rows: 2 steps: 50 local_steps: 10"}) {
    v1::Problem problem = Logistic();
    problem.set_standardize(true);
    const v1::Model model =
        Train(With("l2 { values: [0.001, 0.3] }", JobFor(table, problem, MethodFrom(method))));
    ASSERT_EQ(model.status().validation().path_size(), 2);
    for (const auto& candidate : model.status().validation().path()) {
      problem.set_l2(candidate.l2());
      EXPECT_LT(Difference(Metrics(candidate),
                           Eval(Train(JobFor(fitted, problem, MethodFrom(method))), held)),
                1e-9)
          << method;
    }
  }
}

TEST(ValidationTest, AsManyFoldsAsRowsLeaveEachRowOutOnce) {
  const v1::Problem problem = ProblemFrom("loss { kind: SQUARED }");
  const Table table = RandomTable(problem.loss(), {.rows = 12, .features = 3}, 3);
  double loss = 0;
  for (size_t i = 0; i < table.rows.size(); ++i) {
    Table others = table;
    others.rows.erase(others.rows.begin() + static_cast<int>(i));
    loss += Eval(Train(JobFor(others, problem)), {.rows = {table.rows[i]}})[0] / 12;
  }
  const v1::Model model = Train(With("folds: 12", JobFor(table, problem)));
  EXPECT_EQ(model.status().validation().rows(), 12);
  EXPECT_NEAR(Metrics(Best(model))[0], loss, 1e-6 * loss);
}

TEST(ValidationTest, APathOnAFileEqualsSeparateFitsAndReturnsTheBest) {
  const auto [fitted, held] =
      Split(RandomTable(Logistic().loss(), {.rows = 200, .features = 20}, 4), 0, 100);
  v1::JobSpec spec =
      With("l2 { values: [1e-5, 10, 0.03] } l1 { values: [0, 0.01] }", JobFor(fitted, Logistic()));
  v1::DataFile& file = *spec.add_files();
  file.set_role(v1::DataFile::VALIDATION);
  file.set_content(held.Csv());
  const v1::Model model = Train(spec);
  ASSERT_EQ(model.status().validation().path_size(), 6);
  EXPECT_EQ(model.status().validation().path(0).l2(), 10);
  for (const auto& candidate : model.status().validation().path()) {
    v1::Problem problem = Logistic();
    problem.set_l2(candidate.l2());
    problem.set_l1(candidate.l1());
    const Vector expected = Eval(Train(JobFor(fitted, problem)), held);
    EXPECT_NEAR(Metrics(candidate)[0], expected[0], 1e-4 * expected[0]);
    EXPECT_LE(Metrics(Best(model))[0], expected[0] * (1 + 1e-4));
  }
  EXPECT_EQ(model.problem().l2(), Best(model).l2());
  EXPECT_EQ(model.problem().l1(), Best(model).l1());
  EXPECT_EQ(Metrics(Best(model)), Eval(model, held));
}

TEST(ValidationTest, TheAucOfManyRowsIsCloseToTheExactOne) {
  const Table table = RandomTable(Logistic().loss(), {.rows = 30'000, .features = 2}, 5);
  const auto [fitted, held] = Split(table, 0, 27'000);
  v1::JobSpec spec = With("fraction: 0.9", JobFor(table, Logistic()));
  spec.set_shards(1);
  EXPECT_NEAR(Metrics(Best(Train(spec)))[2], Eval(Train(JobFor(fitted, Logistic())), held)[2],
              3e-4);
}

TEST(ValidationTest, AutomaticL1StartsWhereAllWeightsVanish) {
  for (const char* loss : {"loss { kind: LOGISTIC }", "loss { kind: POISSON } standardize: true"}) {
    v1::Problem problem = ProblemFrom(loss);
    Table table = RandomTable(problem.loss(), {.rows = 300, .features = 12}, 6);
    for (Row& row : table.rows) row.x[0] = 1000 + 50 * row.x[0];
    const v1::Model model = Train(With("l1 { automatic: true }", JobFor(table, problem)));
    EXPECT_EQ(model.problem().l2(), 0);
    const auto& path = model.status().validation().path();
    const auto is_zero = [&](double l1) {
      problem.set_l1(l1);
      return std::ranges::count(Train(JobFor(table, problem)).weights(), 0.0) == 12;
    };
    EXPECT_TRUE(is_zero(path.at(0).l1())) << loss;
    EXPECT_FALSE(is_zero(path.at(1).l1())) << loss;
    EXPECT_LT(Metrics(Best(model))[0], 0.9 * Metrics(path[0])[0]);
  }
}

TEST(ValidationTest, AutomaticL2FindsTheBestWhateverTheScaleOfTheData) {
  std::optional<double> first;
  for (const double scale : {1.0, 1e-5, 1e5}) {
    Table table = RandomTable(Logistic().loss(), {.rows = 200, .features = 30}, 7);
    for (Row& row : table.rows) {
      for (double& x : row.x) x *= scale;
    }
    const v1::Model model =
        Train(With("l2 { automatic: true } folds: 3", JobFor(table, Logistic())));
    const v1::Validation& validation = model.status().validation();
    EXPECT_GT(validation.best(), 0);
    EXPECT_LT(validation.best() + 2, validation.path_size());
    first = first.value_or(model.problem().l2());
    EXPECT_NEAR(model.problem().l2() / (scale * scale) / *first, 1, 1e-9);
  }
}

TEST(ValidationTest, AClassOfOneRowIsNeverHeldOut) {
  Table table = RandomTable(Logistic().loss(), {.rows = 40}, 8);
  table.rows[7].label = 9;
  const v1::Model model = Train(With("folds: 4", JobFor(table, Logistic())));
  EXPECT_EQ(model.status().validation().rows(), 39);
  EXPECT_EQ(Best(model).stop_reason(), Status::TOLERANCE);
  EXPECT_THAT(model.status().notices(), Contains(HasSubstr("too rare")));
}

TEST(ValidationTest, RefusesTooFewRows) {
  const auto train = [](const char* rows, const char* selection, const char* loss) {
    return TestCluster().Train(With(selection, LibsvmJob(rows, ProblemFrom(loss))));
  };
  EXPECT_THAT(train("1 1:1\n", "fraction: 0.5", "loss { kind: SQUARED }"),
              IsError(Code::kInvalidArgument, HasSubstr("one row")));
  EXPECT_THAT(train("1 1:1\n0 1:2\n", "folds: 3", ""),
              IsError(Code::kInvalidArgument, HasSubstr("2 rows")));
  EXPECT_THAT(train("1 1:1\n0 1:2\n", "folds: 2", ""),
              IsError(Code::kInvalidArgument, HasSubstr("too few rows")));
  EXPECT_THAT(train("1 1:1\n0 1:2\n", "folds: 2", "loss { kind: POISSON }"),
              IsError(Code::kInvalidArgument, HasSubstr("held out is 0")));
}

TEST(ValidationTest, GivesTheSameBitsWhateverTheWorkers) {
  const auto outcome = [](const absl::StatusOr<v1::Model>& result) {
    v1::Model model = Must(result);
    const v1::Validation validation = model.status().validation();
    model.clear_status();
    return model.SerializeAsString() + validation.SerializeAsString();
  };
  const Table table =
      RandomTable(Logistic().loss(), {.rows = 300, .features = 20, .density = 0.3}, 9);
  for (const char* method :
       {"", "kind: SGD batch_rows: 2 steps: 60 local_steps: 10 step_size: 0.1"}) {
    v1::JobSpec spec =
        With("folds: 3 l2 { values: [0.1, 0.01] }",
             LibsvmJob(table.Libsvm(), ProblemFrom("standardize: true"), MethodFrom(method)));
    spec.set_shards(7);
    const std::string expected = outcome(TestCluster().Train(spec));
    EXPECT_EQ(outcome(TestCluster(4, 2).Train(spec)), expected);
    for (uint64_t round = 3; round < 60; ++round) {
      TestCluster cluster(static_cast<int>(round % 2));
      std::optional<StallingWorker> lost(std::in_place, cluster, round);
      const std::string job = cluster.Submit(spec);
      ASSERT_TRUE(lost->AwaitStall());
      lost.reset();
      cluster.AddWorker();
      EXPECT_EQ(outcome(cluster.Await(job)), expected) << method << ", round " << round;
    }
  }
}

class EndlessPathTest : public testing::Test {
 protected:
  const Table table = RandomTable(Logistic().loss(), {}, 1);
  v1::JobSpec spec =
      With("l2 { values: [0.5, 0.01] }",
           JobFor(table, Logistic(), MethodFrom("kind: GD step_size: 0.5 steps: 1000000000000")));
};

TEST_F(EndlessPathTest, ShowsThePresentFitUntilItIsCancelled) {
  TestCluster cluster(0);
  StallingWorker worker(cluster, 30);
  const std::string job = cluster.Submit(spec);
  ASSERT_TRUE(worker.AwaitStall());
  const v1::Model running = Must(cluster.Model(job, v1::GetModelRequest::LAST));
  EXPECT_EQ(running.problem().l2(), 0.5);
  EXPECT_NE(running.weights(0), 0);
  EXPECT_EQ(Must(cluster.coordinator().Cancel(job)).state(), Status::CANCELLED);
  EXPECT_EQ(Must(cluster.Model(job, v1::GetModelRequest::LAST)).weights(0), running.weights(0));
}

TEST_F(EndlessPathTest, EndsWithAModelAtTheTimeLimit) {
  for (const double limit : {1e-12, 0.05}) {
    spec.set_time_limit(limit);
    const v1::Model model = Train(spec);
    EXPECT_EQ(model.status().stop_reason(), Status::TIME_LIMIT);
    EXPECT_THAT(model.status().message(), HasSubstr("before the validation had ended"));
    EXPECT_EQ(model.problem().l2(), 0.5);
    EXPECT_NEAR(model.status().objective(),
                Objective(table, model.problem(), PointOf(model, table)), 1e-12);
  }
}

TEST(ValidationTest, AJobWithAnEpsilonEndsWithAModelAtTheTimeLimit) {
  const v1::Problem problem =
      ProblemFrom("loss {kind: LOGISTIC} no_intercept: true constraint {kind: L2_BALL size: 10}");
  const Table table = RandomTable(problem.loss(), {.rows = 300}, 1);
  v1::JobSpec spec =
      With("folds: 2", JobFor(table, problem, MethodFrom("kind: SGD epsilon: 1e-3")));
  spec.set_time_limit(0.1);
  EXPECT_EQ(Train(spec).status().stop_reason(), Status::TIME_LIMIT);
}

TEST(ValidationTest, ARefitThatRunsOutOfTimeKeepsWhatTheSearchFound) {
  const Table table = RandomTable(Logistic().loss(), {.rows = 300}, 1);
  v1::JobSpec spec = With(
      "fraction: 0.1", JobFor(table, Logistic(), MethodFrom("kind: GD step_size: 0.5 steps: 100")));
  const Status unhurried = Train(spec).status();
  spec.set_time_limit(1);
  TestCluster cluster(0);
  StallingWorker worker(cluster, unhurried.rounds() - 90);
  const std::string job = cluster.Submit(spec);
  ASSERT_TRUE(worker.AwaitStall());
  while (Must(cluster.coordinator().Status(job, std::chrono::milliseconds(50))).solve_seconds() <
         1.1) {
  }
  worker.Resume();
  const Status status = Must(cluster.Await(job)).status();
  EXPECT_EQ(status.stop_reason(), Status::TIME_LIMIT);
  EXPECT_EQ(status.validation().path_size(), 1);
  EXPECT_LT(status.objective(), 1.01 * unhurried.objective());
}

}  // namespace
}  // namespace talweg::reference
