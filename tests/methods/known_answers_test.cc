// Small problems whose answers can be worked out by hand, and jobs that have to be refused.
#include <fmt/core.h>

#include <cmath>

#include "tests/reference/table.h"
#include "tests/support/status_matchers.h"
#include "tests/support/test_cluster.h"

namespace talweg::reference {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kTwoRows = "1 1:1\n0 1:-1\n";
// The root of w = 1 / (1 + exp(w)), which is their logistic optimum at l2 = 1.
constexpr double kTwoRowsWeight = 0.401058;
constexpr const char* kOrthogonalRows = "y,a,b\n2.1,1,1\n1.9,1,-1\n-1.9,-1,1\n-2.1,-1,-1\n";

// Text that starts with "y," is CSV.
absl::StatusOr<v1::Model> Train(const std::vector<std::string>& files, const std::string& problem,
                                const std::string& method = "", uint32_t shards = 0) {
  v1::JobSpec spec;
  for (const std::string& content : files) spec.add_files()->set_content(content);
  if (files[0].starts_with("y,")) spec.mutable_data()->set_label_column("y");
  *spec.mutable_problem() = ProblemFrom(problem);
  *spec.mutable_method() = MethodFrom(method);
  spec.set_shards(shards);
  return TestCluster(shards > 1 ? 3 : 1).Train(spec);
}

// The intercept, then the weights, of a job that has to reach its tolerance.
Vector Solution(const absl::StatusOr<v1::Model>& result) {
  const v1::Model model = Must(result);
  EXPECT_EQ(model.status().stop_reason(), v1::JobStatus::TOLERANCE)
      << model.status().ShortDebugString();
  Vector point(model.intercept().begin(), model.intercept().end());
  point.insert(point.end(), model.weights().begin(), model.weights().end());
  return point;
}

auto Near(const Vector& expected) { return testing::Pointwise(DoubleNear(1e-6), expected); }

auto IsRefused(const std::string& cause) {
  return IsError(absl::StatusCode::kInvalidArgument, HasSubstr(cause));
}

TEST(KnownAnswersTest, ALineThroughLargeValues) {
  const Vector point =
      Solution(Train({"3 1:1000\n5 1:2000\n7 1:3000\n"}, "loss { kind: SQUARED } l2: 0"));
  EXPECT_THAT(point, ElementsAre(DoubleNear(1, 1e-9), DoubleNear(0.002, 1e-12)));
}

TEST(KnownAnswersTest, ASmallProblemIsSolvedToRoundingWhateverTheTolerance) {
  EXPECT_THAT(Solution(Train({kTwoRows}, "l2: 1", "tolerance: 1e300")), Near({0, kTwoRowsWeight}));
}

TEST(KnownAnswersTest, TheInterceptIsNotPenalised) {
  EXPECT_THAT(Solution(Train({"1 1:1\n1 1:2\n1 1:3\n0 1:2\n"}, "l2: 1000")),
              Near({std::log(3), 0}));
}

TEST(KnownAnswersTest, OneClassIsRefusedByName) {
  EXPECT_THAT(Train({"1 1:2\n1 1:5\n"}, "loss { kind: LOGISTIC }"), IsRefused("the label '1'"));
  EXPECT_THAT(Train({"y,x\nspam,2\nspam,5\n"}, ""), IsRefused("spam"));
}

TEST(KnownAnswersTest, SeparableRowsHaveNoMinimumWithoutAPenalty) {
  const v1::Model model = Must(Train({kTwoRows}, "l2: 0"));
  EXPECT_EQ(model.status().stop_reason(), v1::JobStatus::NO_MINIMUM);
  EXPECT_THAT(model.status().message(), HasSubstr("--l2"));
  EXPECT_TRUE(model.weights(0) > 0 && std::isfinite(model.weights(0)));
  EXPECT_THAT(Must(Train({kTwoRows}, "l2: 0", "kind: GD")).status().message(),
              HasSubstr("no minimum"));
  EXPECT_THAT(Solution(Train({kTwoRows}, "l2: 1")), Near({0, kTwoRowsWeight}));
}

TEST(KnownAnswersTest, HingeStopsAtTheMargin) {
  const std::string rows = "1 1:10\n-1 1:-10\n";
  const std::string problem = "loss { kind: HINGE } l2: 0.01";
  const v1::Model model = Must(Train({rows}, problem, "tolerance: 1e-12"));
  EXPECT_THAT(Solution(model), Near({0, 0.1}));
  EXPECT_NEAR(model.status().objective(), 5e-5, 1e-12);
  EXPECT_EQ(Must(Train({rows}, problem, "kind: SGD")).status().stop_reason(), v1::JobStatus::STEPS);
}

TEST(KnownAnswersTest, LibsvmAndCsvTwinsAgree) {
  const std::string libsvm = "101\n103 1:1\n98 2:1\n";
  const std::string csv = "y,a,b\n101,0,0\n103,1,0\n98,0,1\n";
  const std::string squared = "loss { kind: SQUARED } ";
  EXPECT_THAT(Solution(Train({libsvm}, squared + "l2: 0")), Near({101, 2, -3}));
  EXPECT_THAT(Solution(Train({csv}, squared + "l2: 0")), Near({101, 2, -3}));
  EXPECT_THAT(Solution(Train({csv}, squared + "l2: 0.5")),
              Near(Solution(Train({libsvm}, squared + "l2: 0.5"))));
}

TEST(KnownAnswersTest, OneClassAfterTheOtherGivesEvenOdds) {
  std::string zeros;
  std::string ones;
  for (int i = 0; i < 5000; ++i) {
    zeros += "0 1:1\n";
    ones += "1 1:1\n";
  }
  for (const Vector& point :
       {Solution(Train({zeros + ones}, "l2: 0")), Solution(Train({zeros, ones}, "l2: 0", "", 2))}) {
    EXPECT_NEAR(point[0] + point[1], 0, 1e-6);
  }
}

TEST(KnownAnswersTest, TheLastClassIsPositiveWhateverItsNameOrPlace) {
  for (const auto& [negative, positive] :
       {std::pair{"1", "2"}, {"-1", "1"}, {"9", "10"}, {"no", "yes"}}) {
    for (const std::string& rows : {fmt::format("{} 1:1\n{} 1:-1\n", positive, negative),
                                    fmt::format("{} 1:-1\n{} 1:1\n", negative, positive)}) {
      const v1::Model model = Must(Train({rows}, "l2: 1"));
      EXPECT_THAT(Solution(model), Near({0, kTwoRowsWeight}));
      EXPECT_THAT(model.classes(), ElementsAre(negative, positive));
    }
  }
}

TEST(KnownAnswersTest, EmptyFilesAndShardsChangeNothing) {
  EXPECT_THAT(Solution(Train({"1 1:1\n", "0 1:-1\n", ""}, "l2: 1", "", 3)),
              Near({0, kTwoRowsWeight}));
  EXPECT_THAT(Train({"", ""}, ""), IsRefused("no rows"));
}

TEST(KnownAnswersTest, TheLassoShrinksOneWeightAndRemovesTheOther) {
  EXPECT_THAT(Solution(Train({kOrthogonalRows}, "loss { kind: SQUARED } l1: 0.5")),
              ElementsAre(DoubleNear(0, 1e-9), DoubleNear(1.5, 1e-9), 0));
}

TEST(KnownAnswersTest, AHugeL1RemovesEveryWeightUnderEveryMethod) {
  for (const std::string kind :
       {"AUTO", "GD", "SGD", "MOMENTUM", "NESTEROV", "ADAGRAD", "RMSPROP", "ADAM"}) {
    EXPECT_THAT(Must(Train({kOrthogonalRows}, "loss { kind: SQUARED } l1: 1000", "kind: " + kind))
                    .weights(),
                ElementsAre(0, 0))
        << kind;
  }
}

TEST(KnownAnswersTest, ATinySlopeKeepsItsDigits) {
  EXPECT_THAT(Solution(Train({"0\n1 1:3000000000\n"}, "loss { kind: SQUARED } l2: 0")),
              ElementsAre(DoubleNear(0, 1e-12), DoubleNear(1 / 3e9, 1e-21)));
}

// float32 makes the two columns equal, and a file of this size may be held as float32.
TEST(KnownAnswersTest, ALargeFileKeepsTheDifferenceOfNearlyEqualColumns) {
  std::string rows;
  for (int i = 0; i < 1000; ++i) {
    const double x = 1e6 + 1000 * i;
    rows += fmt::format("{} 1:{} 2:{} #{:34000}\n", i % 2, x, x + 0.03 * (i % 2), "");
  }
  const v1::Model model = Must(Train({rows}, "loss { kind: SQUARED } l2: 1e-6"));
  // The weights (-w, w) leave (1 - 0.03 w)^2 / 8 + 1e-6 w^2.
  const double least = 1 / (8 + 0.03 * 0.03 / 1e-6);
  EXPECT_NEAR(model.status().objective(), least, 1e-4 * least);
}

TEST(KnownAnswersTest, TheGapOfAClassicalMethodAllowsForFloat32) {
  std::string rows;
  for (int i = 0; i < 1000; ++i) {
    const int x = 1'000'000 + 1000 * (i / 2);
    rows += fmt::format("{} 1:{} 2:{} #{:34000}\n", i % 2 * 2 - 1, x, x + 0.03 * (i % 2), "");
  }
  const std::string problem = "loss { kind: SQUARED } l2: 1e-6 no_intercept: true";
  const double least = Must(Train({rows}, problem, "tolerance: 1e-7")).status().objective();
  const v1::JobStatus status = Must(Train({rows}, problem, "kind: GD")).status();
  ASSERT_GT(status.objective(), 2 * least);
  EXPECT_GE(status.gap(), status.objective() - least);
}

TEST(DefaultsTest, ThePenaltyFollowsTheRowsTheirWeightsAndTheSet) {
  const auto l2 = [](const std::string& problem, const Table& table) {
    const v1::JobSpec spec = JobFor(table, ProblemFrom(problem), MethodFrom("kind: GD steps: 1"));
    return Must(TestCluster().Train(spec)).problem().l2();
  };
  const Table plain{{{{1}, 1}, {{2}, 7}}};
  EXPECT_EQ(l2("", plain), 0.5);
  EXPECT_EQ(l2("constraint { kind: NONNEG }", plain), 0.5);
  EXPECT_EQ(l2("constraint { kind: SIMPLEX }", plain), 0);
  EXPECT_EQ(l2(R"(bounds { feature: "x0" lower: 0 upper: 1 })", plain), 0);
  EXPECT_EQ(l2("l1: 0.1", plain), 0);
  EXPECT_DOUBLE_EQ(l2("loss { kind: QUANTILE }", plain), 1 / (2 * 3.0));
  EXPECT_EQ(l2("", {{{{1}, 1, 3}, {{2}, 7, 5}}}), 0.125);
  EXPECT_EQ(l2("", {{{{1}, 1, 0.1}, {{2}, 7, 0.1}, {{2}, 9, 0}}}), 0.5);
}

TEST(DefaultsTest, TheLossFollowsTheLabels) {
  const auto kind = [](const std::string& rows) {
    return Must(Train({rows}, "", "kind: GD")).problem().loss().kind();
  };
  EXPECT_EQ(kind(kTwoRows), v1::Loss::LOGISTIC);
  EXPECT_EQ(kind("y,x\noak,1\nelm,2\nash,3\n"), v1::Loss::LOGISTIC);
  EXPECT_EQ(kind(kOrthogonalRows), v1::Loss::SQUARED);
  EXPECT_THAT(Train({"1 1:1\n2 1:2\n3 1:3\n"}, ""), IsRefused("--loss poisson"));
}

TEST(RefusalsTest, AFlagOfAnotherMethodIsNamed) {
  for (const auto& [method, flag] : {std::pair{"step_size: 0.1", "--step-size"},
                                     {"batch_rows: 8", "--batch"},
                                     {"steps: 8", "--steps"},
                                     {"staleness: 0", "--staleness"},
                                     {"output: LAST", "--output"},
                                     {"kind: SGD tolerance: 0.1", "--tol"},
                                     {"kind: GD batch_rows: 8", "--batch"},
                                     {"kind: SGD steps: 1 passes: 1", "--passes"}}) {
    EXPECT_THAT(Train({kTwoRows}, "", method), IsRefused(flag)) << method;
  }
}

TEST(RefusalsTest, TheBatchesInFlightHaveALimit) {
  EXPECT_THAT(Train({kTwoRows}, "", "kind: SGD batch_rows: 100000000 staleness: 1000"),
              IsRefused("--batch times (--staleness + 1) must be at most 100000000"));
}

TEST(RefusalsTest, AColumnTooSmallToSquareIsNotTakenForAnEmptyOne) {
  EXPECT_THAT(Train({"1 1:1e-200\n3 1:2e-200\n"}, "loss { kind: SQUARED } l2: 0"),
              IsRefused("underflow"));
  EXPECT_THAT(Solution(Train({"y,a\n1,0\n3,0\n"}, "loss { kind: SQUARED } l2: 0")), Near({2, 0}));
}

TEST(RefusalsTest, AnImpossibleProblemIsNamed) {
  for (const auto& [problem, flag] : {std::pair{"l2: -1", "--l2"},
                                      {"l1: nan", "--l1"},
                                      {"loss { kind: HUBER }", "huber"},
                                      {"loss { kind: QUANTILE parameter: 1 }", "quantile"},
                                      {"constraint { kind: L2_BALL size: 0 }", "--constraint"},
                                      {"constraint { kind: BOX lower: 1 upper: 0 }", "box"},
                                      {R"(bounds { feature: "age" lower: 0 })", "age"}}) {
    EXPECT_THAT(Train({kTwoRows}, problem), IsRefused(flag)) << problem;
  }
}

}  // namespace
}  // namespace talweg::reference
