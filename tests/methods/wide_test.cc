// `auto` on wide data under an L2 penalty, where it takes steps of dual ascent.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "server/methods/auto/dual_ascent.h"
#include "server/methods/auto/standing.h"
#include "server/methods/certificate.h"
#include "server/methods/start.h"
#include "tests/methods/bound_rows.h"
#include "tests/reference/table.h"
#include "tests/support/simd_targets.h"
#include "tests/support/test_cluster.h"

namespace talweg::reference {
namespace {

// Like texts: rows of unit length, a few words that all share, and many rare ones.
Table Texts(const v1::Loss& loss, bool extras, size_t classes = 2) {
  Table table = RandomTable(loss,
                            {.rows = 300,
                             .features = 1600,
                             .classes = classes,
                             .density = 0.025,
                             .weights = extras,
                             .offsets = extras},
                            1);
  Random random(2);
  for (Row& row : table.rows) {
    for (size_t j = 0; j < 20; ++j) row.x[j] = 1 + random.Uniform();
    double squares = 0;
    for (const double x : row.x) squares += x * x;
    for (double& x : row.x) x = std::abs(x) / std::sqrt(squares);
  }
  return table;
}

v1::JobSpec Job(const Table& table, const v1::Problem& problem, const std::string& method = "") {
  v1::JobSpec spec = LibsvmJob(table.Libsvm(), problem, MethodFrom(method));
  spec.set_shards(4);
  return spec;
}

// The dual objective, from the definitions: its conjugates are found by search.
double DualObjective(const Table& table, const v1::Problem& problem, const Vector& slopes) {
  const double total = TotalWeight(table);
  Vector u(table.features());
  double dual = 0;
  for (size_t i = 0; i < slopes.size(); ++i) {
    const Row& row = table.rows[i];
    const auto gain = [&](double z) {
      return slopes[i] * z - LossValue(problem.loss(), row.label, {&z, 1});
    };
    double low = -40;
    double high = 40;
    while (high - low > 1e-11) {
      const double third = (high - low) / 3;
      gain(low + third) < gain(high - third) ? low += third : high -= third;
    }
    dual -= row.weight / total * (gain(low) - slopes[i] * row.offset);
    for (size_t j = 0; j < u.size(); ++j) u[j] += row.weight / total * slopes[i] * row.x[j];
  }
  for (const double x : u) dual -= x * x / (2 * problem.l2());
  return dual;
}

DualAscent Started(const talweg::Objective& objective) {
  const Vector start = StartingPoint(objective.context(), objective.frame());
  DualAscent ascent(objective);
  ascent.Start(start, Must(objective.Evaluate(start, {1}, {})));
  return ascent;
}

// Expects a small proven gap within 60 steps. Returns the objective and that gap.
std::pair<double, double> ClimbToAProof(const talweg::Objective& objective, DualAscent& ascent) {
  for (int step = 0; step < 60 && (step == 0 || ascent.gap() > 1e-4 * ascent.value()); ++step) {
    EXPECT_THAT(ascent.Step(), IsOk());
  }
  const Vector point = ascent.Point();
  const Evaluation at = Must(ascent.Evaluate(point));
  const GapEstimate estimate = EstimateGap(objective, point, at);
  EXPECT_TRUE(estimate.proven);
  EXPECT_LT(estimate.gap, 1e-3 * at.value);
  return {at.value, estimate.gap};
}

class WideTest : public testing::TestWithParam<std::string> {};

TEST_P(WideTest, TheAscentsGapIsThatOfItsPointAndSlopes) {
  for (const char* intercept : {"", "no_intercept: true"}) {
    SCOPED_TRACE(intercept);
    const v1::Problem problem = ProblemFrom(GetParam() + " l2: 0.003 " + intercept);
    const Table table = Texts(problem.loss(), /*extras=*/true);
    BoundRows rows(JobFor(table, problem), /*shards=*/1);
    const MethodContext context = rows.Context();
    const talweg::Objective objective(context, Must(SurveyFrame(context, 20, true)));
    ASSERT_TRUE(DualAscent::Suits(objective));
    DualAscent ascent = Started(objective);
    ASSERT_TRUE(ascent.Pays());
    const auto [value, gap] = ClimbToAProof(objective, ascent);

    const Vector slopes = {ascent.slopes()->at(0).slopes().begin(),
                           ascent.slopes()->at(0).slopes().end()};
    double balance = 0;
    for (size_t i = 0; i < slopes.size(); ++i) balance += table.rows[i].weight * slopes[i];
    EXPECT_TRUE(problem.no_intercept() || std::abs(balance) < 1e-10) << balance;
    EXPECT_NEAR(value - gap, DualObjective(table, problem, slopes), 1e-8 * value);
  }
}

// Copies in different shards push their rare columns alike, which can make the ascent swing.
TEST_P(WideTest, CopiesOfRowsEndAtTheOptimumOnAnyShards) {
  TestCluster cluster;
  const v1::Problem problem = ProblemFrom(GetParam() + " l2: 0.003");
  Table table = Texts(problem.loss(), /*extras=*/false);
  for (size_t i = 0; i < 90; ++i) table.rows.push_back(Row(table.rows[i % 45]));
  v1::JobSpec spec = Job(table, problem, "tolerance: 1e-7");
  spec.set_shards(DualAscent::kMostShards + 1);
  const double least = Objective(table, problem, PointOf(Must(cluster.Train(spec)), table));
  spec.mutable_method()->clear_tolerance();
  for (const uint32_t shards : {1, 2, 4, 8}) {
    spec.set_shards(shards);
    const v1::Model model = Must(cluster.Train(spec));
    EXPECT_EQ(model.status().stop_reason(), v1::JobStatus::TOLERANCE) << shards;
    EXPECT_LE(Objective(table, problem, PointOf(model, table)), least + model.status().gap())
        << shards;
  }
}

// Bold steps swing here, and Newton steps would then take thousands of rounds.
TEST(WeakPenaltyTest, TheAscentSeesLongRowsThrough) {
  Random random(1);
  std::string text;
  for (int row = 0; row < 600; ++row) {
    text += random.Below(2) == 0 ? "-1" : "1";
    for (int field = 0; field < 30; ++field) {
      text += fmt::format(" {}:1", 170 * field + random.Below(170));
    }
    text += '\n';
  }
  TestCluster cluster;
  for (const char* loss : {"SQUARED_HINGE", "SQUARED"}) {
    for (const char* intercept : {"", "no_intercept: true"}) {
      for (const uint32_t shards : {1, 2, 4, 8}) {
        const std::string problem = fmt::format("loss {{ kind: {} }} l2: 1e-6 {}", loss, intercept);
        v1::JobSpec spec = LibsvmJob(text, ProblemFrom(problem), MethodFrom(""));
        spec.set_shards(shards);
        const v1::JobStatus status = Must(cluster.Train(spec)).status();
        EXPECT_EQ(status.stop_reason(), v1::JobStatus::TOLERANCE);
        EXPECT_LT(status.rounds(), 80) << problem << " on " << shards;
      }
    }
  }
}

TEST_P(WideTest, AgreesWithNewtonStepsAtEveryTolerance) {
  TestCluster cluster;
  const v1::Problem problem = ProblemFrom(GetParam() + " l2: 0.003");
  const Table table = Texts(problem.loss(), /*extras=*/false);
  v1::JobSpec many_shards = Job(table, problem, "tolerance: 1e-7");
  many_shards.set_shards(DualAscent::kMostShards + 1);
  const double least = Objective(table, problem, PointOf(Must(cluster.Train(many_shards)), table));
  for (const double tolerance : {1e-2, 1e-4, 1e-7}) {
    const v1::Model model =
        Must(cluster.Train(Job(table, problem, fmt::format("tolerance: {}", tolerance))));
    const v1::JobStatus& status = model.status();
    EXPECT_EQ(status.stop_reason(), v1::JobStatus::TOLERANCE);
    EXPECT_NEAR(status.objective(), Objective(table, problem, PointOf(model, table)), 1e-12);
    EXPECT_LE(status.gap(), tolerance * status.objective());
    EXPECT_LE(status.objective() - status.gap(), least * (1 + 1e-12));
  }
}

INSTANTIATE_TEST_SUITE_P(, WideTest, testing::ValuesIn(AllLosses()));

// The classes of one column, and of the intercepts, must not get mixed up across a chunk's border.
TEST(WideJobTest, TheAscentTakesAllClassesToTheOptimumOfNewtonSteps) {
  for (const char* loss : {"LOGISTIC", "HINGE", "SQUARED_HINGE"}) {
    for (const auto& [classes, intercept] :
         {std::pair(3, ""), {7, ""}, {11, "no_intercept: true"}}) {
      SCOPED_TRACE(fmt::format("{} with {} classes", loss, classes));
      const v1::Problem problem =
          ProblemFrom(fmt::format("loss {{ kind: {} }} l2: 0.003 {}", loss, intercept));
      Table table = Texts(problem.loss(), /*extras=*/true, classes);
      for (Row& row : table.rows) row.offset = 0;
      v1::JobSpec newton = JobFor(table, problem, MethodFrom("tolerance: 1e-6"));
      newton.set_shards(DualAscent::kMostShards + 1);
      const double least =
          Objective(table, problem, PointOf(Must(TestCluster().Train(newton)), table));

      BoundRows rows(JobFor(table, problem), /*shards=*/4);
      const MethodContext context = rows.Context();
      const talweg::Objective objective(context, Must(SurveyFrame(context, 20, true)));
      ASSERT_TRUE(DualAscent::Suits(objective));
      DualAscent ascent = Started(objective);
      const auto [value, gap] = ClimbToAProof(objective, ascent);
      EXPECT_GE(value, least * (1 - 1e-6));
      EXPECT_LE(value - gap, least * (1 + 1e-12));
    }
  }
}

// Newton steps take hundreds of rounds here.
TEST(WeakPenaltyTest, TheSquaredHingeGetsTheAscentOnManyShardsAndOnAPath) {
  const v1::Problem problem = ProblemFrom("loss { kind: SQUARED_HINGE } l2: 1e-5");
  const Table table = Texts(problem.loss(), /*extras=*/false, /*classes=*/5);
  v1::JobSpec spec = Job(table, problem);
  for (const uint32_t shards : {2 * DualAscent::kMostShards, 4U}) {
    spec.set_shards(shards);
    const v1::Model model = Must(TestCluster().Train(spec));
    EXPECT_EQ(model.status().stop_reason(), v1::JobStatus::TOLERANCE);
    EXPECT_NEAR(model.status().objective(), Objective(table, problem, PointOf(model, table)),
                1e-12);
    EXPECT_LT(model.status().rounds(), 150) << shards;
  }
  spec.mutable_problem()->clear_l2();
  spec.mutable_selection()->set_fraction(0.2);
  for (const double l2 : {1e-4, 1e-5}) spec.mutable_selection()->mutable_l2()->add_values(l2);
  const v1::JobStatus status = Must(TestCluster().Train(spec)).status();
  EXPECT_EQ(status.stop_reason(), v1::JobStatus::TOLERANCE);
  EXPECT_LT(status.rounds(), 150);
}

// The first steps take all rows past their margins, where the hinge has no curvature.
TEST(WideJobTest, TheAscentSettlesOnARareClassWithoutAnIntercept) {
  Random random(1);
  std::string text;
  for (int row = 0; row < 12000; ++row) {
    text += random.Below(100) == 0 ? "1" : "-1";
    for (int field = 0; field < 40; ++field) {
      const auto rank = static_cast<int>(std::pow(100, random.Uniform()));
      text += fmt::format(" {}:{:.3}", 100 * field + rank, 0.05 + 0.05 * std::log(rank));
    }
    text += '\n';
  }
  BoundRows rows(LibsvmJob(text, ProblemFrom("loss {kind: HINGE} no_intercept: true"), {}),
                 /*shards=*/4);
  const MethodContext context = rows.Context();
  const talweg::Objective objective(context, Must(SurveyFrame(context, 0, true)));
  DualAscent ascent = Started(objective);
  double least = INFINITY;
  while (least > 1e-3) {
    ASSERT_THAT(ascent.Step(), IsOk());
    ASSERT_LT(ascent.gap(), 10 * least);
    ASSERT_FALSE(ascent.IsSlow());
    least = std::min(least, ascent.gap());
  }
  ClimbToAProof(objective, ascent);
}

TEST(WideJobTest, TakesFewStepsOnSortedAndRepeatedRows) {
  const v1::Problem problem = ProblemFrom("loss { kind: LOGISTIC }");
  Table table = Texts(problem.loss(), /*extras=*/false);
  std::ranges::sort(table.rows, {}, &Row::label);
  Table repeated;
  for (const Row& row : table.rows) repeated.rows.insert(repeated.rows.end(), 4, row);
  ForEachSimdTarget([&] {
    for (const Table* rows : {&table, &repeated}) {
      const v1::JobStatus status = Must(TestCluster().Train(Job(*rows, problem))).status();
      EXPECT_EQ(status.stop_reason(), v1::JobStatus::TOLERANCE);
      EXPECT_LE(status.steps(), 12);
    }
  });
}

TEST(WideJobTest, AJobThatIsCutShortHasATrueGapAndIsNoWorseThanItsStart) {
  const v1::Problem problem = ProblemFrom("loss { kind: HINGE } l2: 0.05");
  Table table = Texts(problem.loss(), /*extras=*/false);
  for (size_t i = 0; i < table.rows.size(); ++i) table.rows[i].label = i % 30 == 0 ? 1 : 0;
  const v1::Method options = MethodFrom("kind: AUTO tolerance: 1e-10");
  const double least =
      Must(TestCluster().Train(JobFor(table, problem, options))).status().objective();
  BoundRows rows(JobFor(table, problem), /*shards=*/8);
  double first = 0;
  for (int steps = 0; steps <= 26; ++steps) {
    const auto method = Must(MakeMethod(options, rows.Context()));
    const MethodProgress& progress = method->progress();
    for (int step = 0;
         step <= steps && progress.stop_reason == v1::JobStatus::STOP_REASON_UNSPECIFIED; ++step) {
      ASSERT_THAT(method->Step(), IsOk());
    }
    Must(method->Finish());
    if (steps == 0) first = progress.objective.value_or(0);
    EXPECT_LE(progress.objective.value_or(INFINITY), first) << steps;
    EXPECT_LE(progress.objective.value_or(INFINITY) - progress.gap.value_or(0), least * (1 + 1e-12))
        << steps;
  }
}

// The ascent's points do not fall steadily, and Newton steps may then start afresh.
TEST(WideJobTest, AWorsePointDoesNotReplaceTheBest) {
  const v1::Problem problem = ProblemFrom("loss {kind: LOGISTIC} l2: 0.003");
  BoundRows rows(JobFor(Texts(problem.loss(), /*extras=*/false), problem), /*shards=*/1);
  const MethodContext context = rows.Context();
  const talweg::Objective objective(context, Must(SurveyFrame(context, 0, true)));
  DualAscent ascent = Started(objective);
  const double best = ClimbToAProof(objective, ascent).first;
  Standing standing(context, 1e-4);
  for (const Vector& point : {ascent.Point(), StartingPoint(context, objective.frame())}) {
    const Evaluation at = Must(objective.Evaluate(point, {}, {}));
    ASSERT_THAT(standing.Consider(objective, Share(point), at, false), IsOk());
  }
  EXPECT_DOUBLE_EQ(standing.value(), best);
  EXPECT_EQ(standing.Point(), ascent.Point());
}

TEST(WideJobTest, TheSizeOfTheSlopesFollowsTheRowsWeights) {
  const v1::Problem problem = ProblemFrom("loss {kind: SQUARED} l2: 0.003");
  const Table table = Texts(problem.loss(), /*extras=*/true);
  BoundRows rows(JobFor(table, problem), /*shards=*/1);
  const MethodContext context = rows.Context();
  double squares = 0;
  for (const Row& row : table.rows) squares += row.weight * std::pow(row.offset - row.label, 2);
  const Vector zeros(context.binding.shape.size());
  EXPECT_NEAR(Must(talweg::Objective(context).Evaluate(zeros, {}, {})).slope_size,
              std::sqrt(squares / TotalWeight(table)), 1e-12);
}

TEST(WideJobTest, ASecondProofWithoutAStepIsStillBalanced) {
  const v1::Problem problem = ProblemFrom("loss { kind: HINGE } l2: 0.003");
  BoundRows rows(JobFor(Texts(problem.loss(), /*extras=*/true), problem));
  const MethodContext context = rows.Context();
  const talweg::Objective objective(context, Must(SurveyFrame(context, 20, true)));
  DualAscent ascent = Started(objective);
  ASSERT_THAT(ascent.Step(), IsOk());
  for (int proof = 0; proof < 2; ++proof) {
    EXPECT_NEAR(Must(ascent.Evaluate(ascent.Point())).gradient()[0], 0, 1e-15);
  }
}

// Their slopes move only the intercept, which all rows of a batch share.
TEST(WideJobTest, EmptyRowsDoNotUpsetTheSteps) {
  const v1::Problem problem = ProblemFrom("loss { kind: HINGE } l2: 1e-5");
  Table table = Texts(problem.loss(), /*extras=*/false);
  for (size_t i = 0; i < 150; ++i)
    table.rows.push_back({Vector(table.features()), i % 3 == 0 ? 1.0 : 0});
  const v1::JobStatus status = Must(TestCluster().Train(Job(table, problem))).status();
  EXPECT_EQ(status.stop_reason(), v1::JobStatus::TOLERANCE);
  v1::JobSpec newton = Job(table, problem);
  newton.set_shards(DualAscent::kMostShards + 1);
  EXPECT_LT(status.rounds(), Must(TestCluster().Train(newton)).status().rounds());
}

// The ascent works in float32, which holds neither.
TEST(WideJobTest, NewtonStepsTakeOverForHugeLabelsAndTinyTolerances) {
  const v1::Problem problem = ProblemFrom("loss { kind: SQUARED } l2: 0.003");
  Table table = Texts(problem.loss(), /*extras=*/false);
  const v1::JobStatus tight =
      Must(TestCluster().Train(Job(table, problem, "tolerance: 1e-13"))).status();
  EXPECT_EQ(tight.stop_reason(), v1::JobStatus::TOLERANCE);
  for (Row& row : table.rows) row.label *= 1e50;
  const v1::JobStatus huge = Must(TestCluster().Train(Job(table, problem))).status();
  EXPECT_EQ(huge.stop_reason(), v1::JobStatus::TOLERANCE);
  EXPECT_NEAR(huge.objective() / 1e100, tight.objective(), 1e-4 * tight.objective());
}

}  // namespace
}  // namespace talweg::reference
