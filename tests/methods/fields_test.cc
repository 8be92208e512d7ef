// `auto` on one-hot categories, whose fields it has to find by itself.
#include <map>
#include <set>

#include "absl/strings/str_replace.h"
#include "server/methods/auto/curvature_plan.h"
#include "server/methods/auto/metric.h"
#include "server/methods/auto/tail_factors.h"
#include "server/methods/start.h"
#include "tests/methods/bound_rows.h"
#include "tests/methods/category_rows.h"
#include "tests/reference/table.h"
#include "tests/support/test_cluster.h"

namespace talweg::reference {
namespace {

constexpr size_t kRows = 40'000;

v1::JobSpec Job(const std::string& text, const std::string& problem) {
  v1::JobSpec spec = LibsvmJob(text, ProblemFrom(problem), MethodFrom(""));
  spec.set_shards(4);
  return spec;
}

std::string Groups(BoundRows& rows) {
  const MethodContext context = rows.Context();
  const talweg::Objective objective(context, Must(SurveyFrame(context, 16, true)));
  return Must(FindTailGroups(objective, 0.25));
}

TEST(FieldsTest, GroupsAreTheFields) {
  BoundRows rows(Job(CategoryRows(kRows).Libsvm(), "loss { kind: LOGISTIC }"));
  const std::string groups = Groups(rows);
  const std::span<const uint32_t> column_rows = rows.Context().data.column_rows;
  std::map<size_t, std::set<int>> groups_of_field;
  for (int f = 0; f < rows.bind().keys_size(); ++f) {
    const size_t column = rows.bind().columns(f);
    if (column < 16 || column_rows[column] < 200) continue;
    groups_of_field[CategoryRows::FieldOf(rows.bind().keys(f))].insert(groups.at(column));
  }
  std::set<int> seen = {0};
  for (size_t field = 1; field <= 5; ++field) {
    ASSERT_THAT(groups_of_field[field], testing::SizeIs(1)) << field;
    EXPECT_TRUE(seen.insert(*groups_of_field[field].begin()).second) << field;
  }
}

TEST(FieldsTest, IndependentColumnsFormNone) {
  Random random(1);
  std::string text;
  for (size_t i = 0; i < kRows; ++i) {
    text += std::to_string(i % 2);
    for (int j = 1 + random.Below(60); j < 400; j += 1 + random.Below(60)) {
      text += fmt::format(" {}:1", j);
    }
    text += '\n';
  }
  BoundRows rows(Job(text, "loss { kind: LOGISTIC }"));
  const uint64_t before = rows.rounds();
  EXPECT_EQ(Groups(rows), "");
  EXPECT_EQ(rows.rounds() - before, 2);  // It did look, after the survey.
}

TEST(FieldsTest, TheModelIsWithinItsGap) {
  for (const CategoryRows::Traits traits : {CategoryRows::Traits(),
                                            {.tied = true},
                                            {.top_price = 1e4},
                                            {.tied = true, .top_price = 1e4}}) {
    const CategoryRows rows(kRows, traits);
    const v1::Model model =
        Must(TestCluster().Train(Job(rows.Libsvm(), "loss { kind: SQUARED } no_intercept: true")));
    const auto [value, gap] = rows.Judge(model);
    EXPECT_NEAR(model.status().objective(), value, 1e-12);
    EXPECT_LE(gap, 1e-4 * value);
  }
}

// Such curvatures lie beyond float32, in which the metric keeps its diagonal.
TEST(FieldsTest, TheScaleOfAllValuesDoesNotMatter) {
  const std::string text = CategoryRows(6000).Libsvm();
  const auto objective = [&](const char* value) {
    const v1::JobSpec spec =
        Job(absl::StrReplaceAll(text, {{":1", value}}), "loss { kind: SQUARED } l2: 0");
    return Must(TestCluster().Train(spec)).status().objective();
  };
  const double least = objective(":1");
  for (const char* value : {":1e-20", ":1e20"}) EXPECT_NEAR(objective(value), least, 1e-3 * least);
}

// Raising one field and lowering another changes no score, so the Hessian takes such a v to l2 v.
TEST(FieldsTest, TheMetricKnowsThatOneFieldMakesUpForAnother) {
  constexpr double kL2 = 10.0 / kRows;
  BoundRows rows(Job(CategoryRows(kRows).Libsvm(),
                     fmt::format("loss {{ kind: SQUARED }} no_intercept: true l2: {}", kL2)));
  const MethodContext context = rows.Context();
  const talweg::Objective objective(context, Must(SurveyFrame(context, 16, true)));
  Vector v(context.binding.shape.size());
  for (int f = 0; f < rows.bind().keys_size(); ++f) {
    const size_t field = CategoryRows::FieldOf(rows.bind().keys(f));
    if (field == 1 || field == 2) v[1 + rows.bind().columns(f)] = field == 1 ? 1 : -1;
  }
  const auto recovered_share = [&](const std::string& groups) {
    internal::Sweep sweep;
    internal::Curvature& request = *sweep.mutable_curvature();
    Assign(request.mutable_shifts(), objective.frame().shifts);
    request.set_rate(1e300);
    RequestTailFactors(objective, groups, 1, request);
    Evaluation at = Must(objective.Evaluate(v, {}, sweep));
    Metric metric = Metric::Build(objective, request, at, 0);
    Vector solved = v;
    metric.Solve(solved);
    EXPECT_NEAR(metric.InverseNorm(v) / Dot(v, solved), 1, 1e-9);
    return kL2 * Dot(v, solved) / Dot(v, v);
  };
  EXPECT_NEAR(recovered_share(Groups(rows)), 1, 0.25);
  EXPECT_LT(recovered_share(""), 0.1);
}

TEST(FieldsTest, EachOfSeveralClassesReachesTheTolerance) {
  const v1::JobSpec spec =
      Job(CategoryRows(kRows, {.classes = 3}).Libsvm(), "loss { kind: LOGISTIC }");
  const v1::JobStatus status = Must(TestCluster().Train(spec)).status();
  EXPECT_EQ(status.stop_reason(), v1::JobStatus::TOLERANCE);
  EXPECT_LT(status.rounds(), 25);
}

// Along the columns of one value, the Hessian is several times what its diagonal says.
TEST(FieldsTest, ASketchKnowsWhichValuesGoTogether) {
  const CategoryRows table(kRows, {.tied = true});
  BoundRows rows(Job(table.Libsvm(), "loss { kind: SQUARED } no_intercept: true"));
  const MethodContext context = rows.Context();
  const talweg::Objective objective(context, Must(SurveyFrame(context, 16, true)));
  std::map<size_t, size_t> places;
  Vector step(context.binding.shape.size());
  for (int f = 0; f < rows.bind().keys_size(); ++f) {
    const size_t place = places[rows.bind().keys(f)] = 1 + rows.bind().columns(f);
    const size_t value = rows.bind().keys(f) / CategoryRows::kSizes.size();
    if (value >= 20 && value < 40) step[place] = value % 2 == 0 ? 1 : -1;
  }
  Vector change = step;
  for (double& slope : change) slope /= kRows;
  for (const auto& row : table.entries) {
    double score = 0;
    for (const auto& [key, x] : row) score += step[places[key]];
    for (const auto& [key, x] : row) change[places[key]] += score / kRows;
  }
  // What the metric makes of the step's length, with a sketch of so many entries for each shard.
  const auto length = [&](uint32_t most_entries) {
    internal::Sweep sweep;
    internal::Curvature& request = *sweep.mutable_curvature();
    Assign(request.mutable_shifts(), objective.frame().shifts);
    request.set_rate(1e300);
    RequestTailFactors(objective, "", 1, request);
    if (most_entries > 0) {
      request.mutable_sketch()->set_columns(2000);
      request.mutable_sketch()->set_rate(0.5);
      request.mutable_sketch()->set_most_entries(most_entries);
    }
    Evaluation at = Must(objective.Evaluate(step, {}, sweep));
    for (const auto& part : at.sketches) EXPECT_LE(part.values_size(), most_entries);
    Vector solved = change;
    Metric::Build(objective, request, at, 0).Solve(solved);
    return Dot(solved, change) / Dot(step, change);
  };
  EXPECT_GT(length(0), 5);
  EXPECT_NEAR(length(1'000'000), 1, 0.2);
  EXPECT_NEAR(length(40'000), 1, 0.2);  // Half of the drawn rows find no room.
}

uint64_t RoundsFor(CategoryRows::Traits traits, const std::string& problem) {
  const v1::JobSpec spec = Job(CategoryRows(kRows, traits).Libsvm(), problem);
  const v1::JobStatus status = Must(TestCluster().Train(spec)).status();
  EXPECT_EQ(status.stop_reason(), v1::JobStatus::TOLERANCE);
  return status.rounds();
}

TEST(FieldsTest, AColumnOfLargeNumbersAddsAtMostHalfTheRounds) {
  for (const std::string problem : {"loss { kind: LOGISTIC }", "loss { kind: SQUARED }",
                                    "loss { kind: LOGISTIC } l1: 1e-5 l2: 1e-5"}) {
    EXPECT_LE(RoundsFor({.top_price = 1e4}, problem), RoundsFor({}, problem) * 3 / 2) << problem;
  }
}

// Has a worker with so much memory, and takes no rounds.
class IdleRounds final : public Rounds {
 public:
  explicit IdleRounds(double memory) : memory_(memory) {}

  void Start(std::shared_ptr<const internal::Task>, std::vector<internal::ShardInput>) override {}
  absl::StatusOr<RoundResult> Finish() override { return absl::CancelledError(); }
  uint32_t shards() const override { return 4; }
  double WorkerMemory() const override { return memory_; }

 private:
  double memory_;
};

TEST(FieldsTest, AJobTakesUpOnlyWhatAWorkerHasRoomFor) {
  BoundRows rows(Job(CategoryRows(10'000).Libsvm(), "loss { kind: LOGISTIC }"));
  const MethodContext whole = rows.Context();
  for (const double memory : {32e6, 1e9}) {
    IdleRounds rounds(memory);
    const MethodContext context{whole.data, whole.binding, rounds, whole.pool, whole.seed, {}};
    CurvaturePlan plan(context);
    EXPECT_EQ(plan.WantSketch(context), memory == 1e9);
    plan.Widen(context, 10);
    EXPECT_FALSE(plan.is_complete());
    plan.Widen(context, 1e4);
    EXPECT_EQ(plan.is_complete(), memory == 1e9);
  }
}

}  // namespace
}  // namespace talweg::reference
