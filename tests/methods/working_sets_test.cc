// `auto` on wide data under an L1 penalty, where it solves a few columns at a time.
#include "server/methods/auto/working_sets.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tests/methods/bound_rows.h"
#include "tests/reference/table.h"
#include "tests/support/test_cluster.h"

namespace talweg::reference {
namespace {

constexpr TableShape kWide{.rows = 120, .features = 3000, .density = 0.04};

// Notes how many columns each round has.
class WatchedRounds final : public Rounds {
 public:
  explicit WatchedRounds(Rounds& rounds) : rounds_(rounds) {}

  void Start(std::shared_ptr<const internal::Task> task,
             std::vector<internal::ShardInput> inputs) override {
    (task->columns().empty() ? whole : narrow) += 1;
    whole_in_a_row = task->columns().empty() ? whole_in_a_row + 1 : 0;
    rounds_.Start(std::move(task), std::move(inputs));
  }
  absl::StatusOr<RoundResult> Finish() override { return rounds_.Finish(); }
  uint32_t shards() const override { return rounds_.shards(); }
  double WorkerMemory() const override { return rounds_.WorkerMemory(); }

  int whole = 0;
  int narrow = 0;
  int whole_in_a_row = 0;  // At the end.

 private:
  Rounds& rounds_;
};

// A method on rows of its own.
struct Fit {
  Fit(const Table& table, const v1::Problem& problem, double tolerance, Vector given = {})
      : rows(JobFor(table, problem)), rounds(rows.Context().rounds), start(std::move(given)) {
    const MethodContext plain = rows.Context();
    const MethodContext context{plain.data, plain.binding, rounds, plain.pool, plain.seed, start};
    EXPECT_TRUE(SuitsWorkingSets(context));
    method =
        Must(MakeMethod(MethodFrom(fmt::format("kind: AUTO tolerance: {}", tolerance)), context));
  }

  const MethodProgress& Run(int most_steps = 100'000) {
    const MethodProgress& progress = method->progress();
    while (most_steps-- > 0 && progress.stop_reason == v1::JobStatus::STOP_REASON_UNSPECIFIED) {
      EXPECT_THAT(method->Step(), IsOk());
    }
    point = Must(method->Finish());
    return progress;
  }

  BoundRows rows;
  WatchedRounds rounds;
  Vector start;
  std::unique_ptr<Method> method;
  Vector point;
};

// From the definitions: how far the slopes are from what the penalties allow at the optimum.
double Violation(const Table& table, const v1::Problem& problem, const Vector& point) {
  const Vector gradient = Gradient(table, problem.loss(), point);
  double worst = 0;
  for (size_t i = table.outputs; i < point.size(); ++i) {
    const double slope = gradient[i] + problem.l2() * point[i];
    worst =
        std::max(worst, point[i] == 0 ? std::abs(slope) - problem.l1()
                                      : std::abs(slope + std::copysign(problem.l1(), point[i])));
  }
  return worst / problem.l1();
}

TEST(WorkingSetsTest, EverySmoothLossEndsAtTheOptimumOfAllColumns) {
  TestCluster cluster;
  for (const std::string& loss : AllLosses()) {
    for (const char* rest : {"", "no_intercept: true", "l2: 0.01"}) {
      const v1::Problem problem = ProblemFrom(loss + " l1: 0.01 " + rest);
      if (!IsSmooth(problem.loss().kind())) continue;
      SCOPED_TRACE(loss + rest);
      TableShape shape = kWide;
      shape.weights = shape.offsets = true;
      const Table table = RandomTable(problem.loss(), shape, 1);
      const v1::Model model =
          Must(cluster.Train(JobFor(table, problem, MethodFrom("tolerance: 1e-9"))));
      const Vector point = PointOf(model, table);
      EXPECT_EQ(model.status().stop_reason(), v1::JobStatus::TOLERANCE);
      EXPECT_NEAR(model.status().objective(), Objective(table, problem, point), 1e-12);
      EXPECT_LT(Violation(table, problem, point), 1e-3);
      EXPECT_GT(std::ranges::count_if(point, [](double w) { return w != 0; }), 10);
    }
  }
}

TEST(WorkingSetsTest, SoDoesSoftmax) {
  const v1::Problem problem = ProblemFrom("loss { kind: LOGISTIC } l1: 0.008");
  TableShape shape = kWide;
  shape.classes = 3;
  const Table table = RandomTable(problem.loss(), shape, 1);
  const v1::Model model =
      Must(TestCluster().Train(JobFor(table, problem, MethodFrom("tolerance: 1e-8"))));
  EXPECT_EQ(model.status().stop_reason(), v1::JobStatus::TOLERANCE);
  EXPECT_LT(Violation(table, problem, PointOf(model, table)), 1e-3);
}

TEST(WorkingSetsTest, StandardisedColumnsKeepTheirOwnPenaltiesInAPath) {
  const v1::Problem problem = ProblemFrom("loss { kind: SQUARED } standardize: true");
  Table table = RandomTable(problem.loss(), kWide, 1);
  const auto train = [&] {
    v1::JobSpec spec = JobFor(table, problem, MethodFrom("tolerance: 1e-9"));
    spec.mutable_selection()->set_folds(2);
    for (const double l1 : {0.2, 0.1}) spec.mutable_selection()->mutable_l1()->add_values(l1);
    return Must(TestCluster().Train(spec));
  };
  const v1::Model plain = train();
  for (Row& row : table.rows) {
    for (size_t j = 0; j < row.x.size(); ++j) row.x[j] *= 1 << (j % 7);
  }
  const v1::Model scaled = train();
  EXPECT_EQ(scaled.status().stop_reason(), v1::JobStatus::TOLERANCE);
  EXPECT_NEAR(scaled.status().objective(), plain.status().objective(), 1e-8);
}

TEST(WorkingSetsTest, FewRoundsHaveAllColumnsUnlessMostWeightsAreInUse) {
  const v1::Problem sparse = ProblemFrom("loss { kind: LOGISTIC } l1: 0.002");
  const Table table = RandomTable(sparse.loss(), kWide, 1);
  Fit few(table, sparse, 1e-6);
  EXPECT_EQ(few.Run().stop_reason, v1::JobStatus::TOLERANCE);
  EXPECT_GT(few.rounds.narrow, 4 * few.rounds.whole);

  Fit most(table, ProblemFrom("loss { kind: LOGISTIC } l1: 1e-6 l2: 0.1"), 1e-6);
  EXPECT_EQ(most.Run().stop_reason, v1::JobStatus::TOLERANCE);
  EXPECT_LT(std::ranges::count(most.point, 0.0), 300);
  EXPECT_GT(most.rounds.whole_in_a_row, 4);
  EXPECT_LE(few.rounds.whole_in_a_row, 3);

  Fit again(table, sparse, 1e-4, few.point);
  EXPECT_EQ(again.Run().stop_reason, v1::JobStatus::TOLERANCE);
  EXPECT_EQ(again.rounds.narrow, 0);
}

TEST(WorkingSetsTest, AJobThatIsCutShortHasATrueGapAndIsNoWorseThanItsStart) {
  const v1::Problem problem = ProblemFrom("loss { kind: LOGISTIC } l1: 0.004");
  const Table table = RandomTable(problem.loss(), kWide, 1);
  const double least = Fit(table, problem, 1e-10).Run().objective.value_or(0);
  const double first = Fit(table, problem, 1e-10).Run(0).objective.value_or(0);
  for (const int steps : {1, 2, 3, 5, 8, 13, 21, 34, 55}) {
    Fit fit(table, problem, 1e-10);
    const MethodProgress& progress = fit.Run(steps);
    EXPECT_LE(progress.objective.value_or(INFINITY), first) << steps;
    EXPECT_LE(progress.objective.value_or(INFINITY) - progress.gap.value_or(0), least * (1 + 1e-12))
        << steps;
    EXPECT_EQ(fit.method->Average(), fit.point);
  }
}

TEST(WorkingSetsTest, EveryStepShowsATrueGapThatFallsFromSetToSet) {
  for (const std::string intercept : {"", "no_intercept: true"}) {
    const v1::Problem problem = ProblemFrom("loss { kind: LOGISTIC } l1: 0.001 " + intercept);
    Fit fit(RandomTable(problem.loss(), kWide, 1), problem, 1e-9);
    const MethodProgress& progress = fit.method->progress();
    double bound = 0;
    int rises = 0;
    while (progress.stop_reason == v1::JobStatus::STOP_REASON_UNSPECIFIED) {
      ASSERT_THAT(fit.method->Step(), IsOk());
      const double latest = progress.objective.value_or(NAN) - progress.gap.value_or(NAN);
      ASSERT_GE(latest, bound * (1 - 1e-12));
      rises += latest > 1.001 * bound ? 1 : 0;
      bound = latest;
    }
    EXPECT_LE(bound, progress.objective.value_or(0) * (1 + 1e-12));
    EXPECT_GE(rises, 3);
  }
}

TEST(WorkingSetsTest, ABadStartChangesNothing) {
  const v1::Problem problem = ProblemFrom("loss { kind: SQUARED } l1: 0.02");
  const Table table = RandomTable(problem.loss(), kWide, 1);
  Fit plain(table, problem, 1e-4);
  plain.Run();
  Fit misled(table, problem, 1e-4, Vector(plain.point.size(), 1e6));
  misled.Run();
  EXPECT_EQ(misled.point, plain.point);
}

TEST(WorkingSetsTest, ATimestampAmongTheColumnsGetsItsProof) {
  const v1::Problem problem = ProblemFrom("loss { kind: SQUARED } l1: 0.02");
  for (const double origin : {3e4, 1.7e9}) {
    Table table = RandomTable(problem.loss(), kWide, 1);
    for (Row& row : table.rows) row.x[0] = origin + std::round(20 * row.label);
    EXPECT_EQ(Fit(table, problem, 1e-4).Run().stop_reason, v1::JobStatus::TOLERANCE) << origin;
  }
}

}  // namespace
}  // namespace talweg::reference
