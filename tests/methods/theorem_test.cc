// The guarantees of gd and sgd on a bounded set.
#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include "tests/reference/optimum.h"
#include "tests/support/status_matchers.h"
#include "tests/support/test_cluster.h"

namespace talweg::reference {
namespace {

constexpr const char* kBall = "constraint { kind: L2_BALL size: 2 } no_intercept: true ";

// The greatest N p |x|.
double RowNorm(const Table& table) {
  double greatest = 0;
  for (const Row& row : table.rows) {
    double squares = 0;
    for (const double x : row.x) squares += x * x;
    greatest = std::max(greatest, row.weight * std::sqrt(squares));
  }
  return greatest * table.rows.size() / TotalWeight(table);
}

class TheoremTest : public testing::Test {
 protected:
  absl::StatusOr<v1::Model> Train(const std::string& problem, const std::string& method,
                                  uint64_t seed = 0) {
    v1::JobSpec spec = JobFor(table_, ProblemFrom(problem), MethodFrom(method));
    spec.set_seed(seed);
    return cluster_.Train(spec);
  }

  // Over many seeds, which also has to lie under the bound.
  double MeanError(const std::string& problem, const std::string& method, int steps, double least) {
    constexpr int kSeeds = 16;
    double sum = 0;
    double bound = 0;
    for (int seed = 0; seed < kSeeds; ++seed) {
      const v1::Model model = Must(
          Train(problem,
                fmt::format("kind: SGD batch_rows: 1 output: AVERAGE steps: {} {}", steps, method),
                seed));
      sum += Objective(table_, ProblemFrom(problem), PointOf(model, table_)) - least;
      bound = model.status().bound();
    }
    EXPECT_GT(sum, 0);
    EXPECT_LT(sum / kSeeds, bound) << steps << " steps";
    return sum / kSeeds;
  }

  Table table_ = RandomTable(ProblemFrom("loss { kind: HINGE }").loss(), {.weights = true}, 1);
  TestCluster cluster_;
};

TEST_F(TheoremTest, TheStepTheBoundAndTheStepsForEpsilonFollowTheFormulas) {
  struct Classifier {
    std::string loss;
    size_t classes;
    double kappa;
  };
  struct Set {
    std::string text;
    double distance;
    double norm;
  };
  for (const auto& [loss, classes, kappa] : {Classifier{"loss { kind: LOGISTIC } ", 2, 1},
                                             {"loss { kind: HINGE } ", 2, 1},
                                             {"loss { kind: LOGISTIC } ", 4, std::numbers::sqrt2},
                                             {"loss { kind: HINGE } ", 4, 2}}) {
    table_ = RandomTable(ProblemFrom(loss).loss(), {.classes = classes, .weights = true}, 1);
    const double n = 5.0 * table_.outputs;
    for (const auto& [set, distance, norm] :
         {Set{"kind: L2_BALL size: 2", 2, 2},
          {"kind: L1_BALL size: 3", 3, 3},
          {"kind: SIMPLEX size: 2", 2 * std::sqrt(1 - 1 / n), 2},
          {"kind: BOX lower: -0.5 upper: 0.2", 0.5 * std::sqrt(n), 0.5 * std::sqrt(n)},
          {"kind: BOX lower: 0.1 upper: 0.4", 0.3 * std::sqrt(n), 0.4 * std::sqrt(n)}}) {
      const std::string problem = loss + "l2: 0.1 no_intercept: true constraint { " + set + " }";
      SCOPED_TRACE(fmt::format("{}, {} classes", problem, classes));
      const double rho = kappa * RowNorm(table_) + 0.1 * norm;

      v1::Model model = Must(Train(problem, "kind: SGD steps: 49"));
      EXPECT_NEAR(model.method().step_size(), distance / (rho * 7), 1e-14);
      EXPECT_NEAR(model.status().bound(), distance * rho / 7, 1e-12);

      model = Must(Train(problem, "kind: GD epsilon: 3"));
      EXPECT_EQ(model.status().steps(), std::ceil(std::pow(distance * rho / 3, 2)));
      EXPECT_LE(model.status().bound(), 3);

      model = Must(Train(problem, "kind: SGD steps: 50 step_size: 0.01"));
      EXPECT_NEAR(model.status().bound(), distance * distance + 0.005 * rho * rho, 1e-12);

      model = Must(Train(problem, "kind: SGD steps: 50 schedule: INVERSE"));
      EXPECT_EQ(model.method().step_size(), 10);
      EXPECT_NEAR(model.status().bound(), rho * rho * (1 + std::log(51)) / 10, 1e-11);
    }
  }
}

TEST_F(TheoremTest, ItsStepIsNotCalledDivergentWhereTheStartWasNearlyOptimal) {
  table_ = {{{{1}, 1e-9}, {{2}, 3e-9}}};
  const std::string problem =
      "loss { kind: QUANTILE } no_intercept: true constraint { kind: L2_BALL size: 1 }";
  const v1::JobStatus status = Must(Train(problem, "kind: GD epsilon: 0.1")).status();
  EXPECT_EQ(status.steps(), 100);
  EXPECT_LE(status.objective(), status.bound());
}

TEST_F(TheoremTest, EpsilonTakesTheFewestStepsThatMeetIt) {
  const std::string problem = fmt::format("{} l2: 0.5", kBall);
  for (const std::string method : {"kind: SGD schedule: INVERSE ", "kind: SGD step_size: 0.01 "}) {
    const v1::JobStatus status = Must(Train(problem, method + "epsilon: 1")).status();
    EXPECT_LE(status.bound(), 1);
    EXPECT_GT(Must(Train(problem, fmt::format("{} steps: {}", method, status.steps() - 1)))
                  .status()
                  .bound(),
              1);
  }
  EXPECT_THAT(Train(problem, "kind: SGD step_size: 1 epsilon: 1"),
              IsError(absl::StatusCode::kInvalidArgument, testing::HasSubstr("--step-size")));
}

TEST_F(TheoremTest, AFailedAssumptionVoidsTheBoundAndRefusesEpsilon) {
  struct Case {
    std::string problem;
    std::string method;
    std::string cause;
  };
  for (const auto& [problem, method, cause] :
       {Case{"no_intercept: true", "kind: SGD", "bounded set"},
        {"no_intercept: true constraint { kind: NONNEG }", "kind: GD", "bounded set"},
        {"constraint { kind: L2_BALL size: 2 }", "kind: SGD", "intercept"},
        {kBall, "kind: SGD staleness: 1", "--staleness"},
        {kBall, "kind: SGD local_steps: 2", "--local-steps"},
        {kBall, "kind: MOMENTUM", "gd and sgd"},
        {kBall, "kind: SGD schedule: INVERSE_SQRT", "inverse-sqrt"},
        {kBall, "kind: SGD schedule: INVERSE", "--l2"},
        {fmt::format("{} l2: 1", kBall), "kind: SGD schedule: INVERSE step_size: 0.1", "1 / l2"}}) {
    SCOPED_TRACE(problem + " " + method);
    EXPECT_FALSE(Must(Train(problem, method)).status().has_bound());
    EXPECT_THAT(Train(problem, method + " epsilon: 1"),
                IsError(absl::StatusCode::kInvalidArgument, testing::HasSubstr(cause)));
  }
}

// Without noise the bound holds for every run. A single step leaves the average at the start.
TEST_F(TheoremTest, GdStaysUnderTheBoundWhateverTheLossAndPenalty) {
  for (const std::string& loss : AllLosses()) {
    table_ = RandomTable(ProblemFrom(loss).loss(), {.weights = true, .offsets = true}, 2);
    for (const char* rest :
         {"constraint { kind: L2_BALL size: 2 }", "constraint { kind: SIMPLEX size: 2 } l1: 100",
          "constraint { kind: BOX lower: -1 upper: 2 } l1: 0.05 l2: 0.1"}) {
      const std::string problem = loss + rest + " no_intercept: true";
      const double least = LeastByGradients(table_, ProblemFrom(problem));
      for (const int steps : {1, 100}) {
        const v1::JobStatus status =
            Must(Train(problem, fmt::format("kind: GD output: AVERAGE steps: {}", steps))).status();
        ASSERT_EQ(status.has_bound(), ProblemFrom(loss).loss().kind() != v1::Loss::POISSON);
        if (!status.has_bound()) continue;
        EXPECT_LE(status.objective() - least, status.bound()) << problem;
      }
    }
  }
}

// The optimum lies on the boundary of a small ball, where 1 / sqrt(T) is the true rate once the
// steps have got there. Rows of equal weight keep the gradients' bound low, so that is soon.
TEST_F(TheoremTest, TheMeanErrorFallsAsTheRootOfTheSteps) {
  for (Row& row : table_.rows) row.weight = 1;
  const std::string problem =
      "loss { kind: HINGE } constraint { kind: L2_BALL size: 0.3 } no_intercept: true";
  const double least = LeastByGradients(table_, ProblemFrom(problem));
  const double fall = MeanError(problem, "", 400, least) / MeanError(problem, "", 10000, least);
  EXPECT_NEAR(std::log(fall) / std::log(25), 0.5, 0.15);
}

TEST_F(TheoremTest, TheMeanErrorFallsAsTheStepsWhenStronglyConvex) {
  const std::string problem = fmt::format("loss {{ kind: LOGISTIC }} l2: 0.5 {}", kBall);
  const double least = LeastByGradients(table_, ProblemFrom(problem));
  const double fall = MeanError(problem, "schedule: INVERSE", 400, least) /
                      MeanError(problem, "schedule: INVERSE", 10000, least);
  EXPECT_NEAR(std::log(fall) / std::log(25), 1, 0.2);
}

}  // namespace
}  // namespace talweg::reference
