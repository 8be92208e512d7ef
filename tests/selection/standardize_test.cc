#include <cmath>

#include "tests/reference/table.h"
#include "tests/support/status_matchers.h"
#include "tests/support/test_cluster.h"

namespace talweg::reference {
namespace {

Table Standardized(Table table) {
  for (size_t j = 0; j < table.features(); ++j) {
    const double first = table.rows[0].x[j];
    double mean = 0;
    double variance = 0;
    for (Row& row : table.rows) mean += row.weight * (row.x[j] -= first) / TotalWeight(table);
    for (Row& row : table.rows)
      variance += row.weight * std::pow(row.x[j] -= mean, 2) / TotalWeight(table);
    for (Row& row : table.rows) row.x[j] /= variance > 0 ? std::sqrt(variance) : 1;
  }
  return table;
}

TEST(StandardizeTest, EqualsAFileThatWasStandardizedByHand) {
  for (const char* text :
       {"loss { kind: LOGISTIC } l2: 0.1", "loss { kind: SQUARED } l1: 0.2 l2: 0.1"}) {
    v1::Problem problem = ProblemFrom(text);
    Table table = RandomTable(problem.loss(), {.rows = 100, .density = 0.7, .weights = true}, 1);
    for (Row& row : table.rows) {
      row.x[0] = 1.7e9 + std::round(20 * row.x[0]);  // A time.
      row.x[1] *= 1e-4;
      row.x[2] = 0.1;
    }
    const Table by_hand = Standardized(table);
    const v1::Model expected = Must(TestCluster().Train(JobFor(by_hand, problem)));
    problem.set_standardize(true);
    const v1::Model model = Must(TestCluster().Train(JobFor(table, problem)));
    EXPECT_NEAR(model.status().objective(), expected.status().objective(), 1e-7) << text;
    for (size_t i = 0; i < table.rows.size(); ++i) {
      EXPECT_NEAR(Scores(table.rows[i], PointOf(model, table))[0],
                  Scores(by_hand.rows[i], PointOf(expected, by_hand))[0], 1e-3);
    }
  }
}

TEST(StandardizeTest, HoldsForTheClassicalMethodsAndLeavesTheSetInTheUnitsOfTheData) {
  const v1::Problem problem = ProblemFrom(
      "loss { kind: SQUARED } l2: 0.5 standardize: true constraint { kind: BOX lower: -0.1 upper: "
      "0.1 }");
  Table table = RandomTable(problem.loss(), {}, 2);
  for (Row& row : table.rows) row.x[0] *= 3;
  const Vector expected = PointOf(Must(TestCluster().Train(JobFor(table, problem))), table);
  EXPECT_TRUE(Space(problem, table.features(), 1).Contains(std::span(expected).subspan(1)));
  for (const char* method : {"kind: GD", "kind: GD local_steps: 10"}) {
    const v1::Method options = MethodFrom(std::string(method) + " steps: 1000 step_size: 0.05");
    EXPECT_LT(Difference(PointOf(Must(TestCluster().Train(JobFor(table, problem, options))), table),
                         expected),
              1e-5)
        << method;
  }
}

TEST(DefaultL2Test, OfAQuantileFollowsTheLabelsWhateverTheOffsets) {
  // The weights add up to 4, and the labels have the mean 3 and the deviation 2.
  Table table{.rows = {{{1}, 1, 1, 30}, {{2}, 5, 2, -7}, {{4}, 1, 1, 0}}};
  for (const uint32_t shards : {1, 3}) {
    v1::JobSpec spec = JobFor(table, ProblemFrom("loss { kind: QUANTILE }"));
    spec.set_shards(shards);
    EXPECT_DOUBLE_EQ(Must(TestCluster().Train(spec)).problem().l2(), 1.0 / (4 * 2));
  }
  for (Row& row : table.rows) row = {row.x, 0.1, 1, row.offset};
  EXPECT_DOUBLE_EQ(Must(TestCluster().Train(JobFor(table, ProblemFrom("loss { kind: QUANTILE }"))))
                       .problem()
                       .l2(),
                   1.0 / 3);
}

}  // namespace
}  // namespace talweg::reference
