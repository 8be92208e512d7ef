#include "common/math/descent.h"

#include <gtest/gtest.h>

#include "common/math/row_sampler.h"
#include "tests/math/regularizers.h"
#include "tests/reference/table.h"

namespace talweg::reference {
namespace {

constexpr size_t kFeatures = 12;

// Feeds talweg and the reference the same random gradients, as lists and as whole vectors. With
// `hand_over`, the state moves to a fresh Descent now and then.
void ExpectSameIterates(const std::string& problem, const std::string& method, size_t outputs,
                        int steps, bool hand_over = false) {
  SCOPED_TRACE(problem + " " + method + ", outputs: " + std::to_string(outputs));
  Iterates expected(MethodFrom(method), Space(ProblemFrom(problem), kFeatures, outputs));
  const Regularizer regularizer = RegularizerFor(expected.space);
  const PointShape shape{kFeatures, outputs, !expected.space.problem.no_intercept()};
  std::unique_ptr descent = MakeDescent(expected.method, regularizer, shape);
  Random random(steps);
  for (int t = 1; t <= steps; ++t) {
    SparseGradient list{.intercept = Normals(outputs, random)};
    Vector gradient = list.intercept;
    gradient.resize(shape.size());
    for (uint64_t entries = random.Below(5); entries > 0; --entries) {
      const size_t column = list.columns.emplace_back(random.Below(kFeatures));
      for (size_t k = 0; k < outputs; ++k) {
        gradient[(column + 1) * outputs + k] += list.values.emplace_back(Normal(random));
      }
    }
    t % 5 == 0 ? descent->Step(t, gradient) : descent->Step(t, list);
    expected.Step(gradient);
    if (hand_over && t % 7 == 0) {
      Vector state(descent->state_size());
      descent->Save(1, state);
      descent = MakeDescent(expected.method, regularizer, shape);
      descent->Restore(state);
    }

    Vector point(shape.size());
    descent->Current(point);
    ASSERT_LT(Difference(point, expected.last), 1e-9) << "step " << t;
    Vector some(2 * outputs);
    descent->Lookup(std::vector<uint32_t>{7}, some);
    ASSERT_EQ(some.front(), point[0]);
    ASSERT_EQ(some.back(), point[9 * outputs - 1]);
    descent->Sum(point);
    // With the next iterate, so that a sum of zeros has a size to be measured against.
    Vector sum = expected.sum;
    for (Vector* list : {&point, &sum}) {
      list->insert(list->end(), expected.last.begin(), expected.last.end());
    }
    ASSERT_LT(Difference(point, sum), 1e-9) << "step " << t;
  }
}

TEST(DescentTest, EveryRuleFollowsItsDefinitionOnEverySet) {
  for (const std::string rule : {"SGD", "MOMENTUM", "NESTEROV", "ADAGRAD", "RMSPROP", "ADAM"}) {
    const std::string method = "kind: " + rule + " step_size: 0.05 schedule: ";
    for (const std::string& set : AllSets()) {
      ExpectSameIterates(set, method + "CONSTANT", 1, 40);
      ExpectSameIterates(set + "l2: 0.3 no_intercept: true", method + "INVERSE_SQRT", 3, 40);
      ExpectSameIterates(set + "l2: 0.3 l1: 0.05", method + "INVERSE", 1, 40);
    }
  }
}

TEST(DescentTest, LazyStepsEqualDenseOnesAcrossFoldsOfTheScale) {
  for (const size_t outputs : {1, 3}) {
    // The scale shrinks through decay, through projection, to exactly 0, and below 0.
    ExpectSameIterates("l2: 0.5", "kind: SGD step_size: 0.2", outputs, 3000);
    ExpectSameIterates("constraint { kind: L2_BALL size: 0.5 } no_intercept: true",
                       "kind: SGD step_size: 0.2", outputs, 3000);
    ExpectSameIterates("l2: 0.01 constraint { kind: L2_BALL size: 2 } no_intercept: true",
                       "kind: SGD step_size: 100 schedule: INVERSE", outputs, 3000);
    ExpectSameIterates("l2: 1", "kind: SGD step_size: 1.5", outputs, 100);
  }
}

TEST(DescentTest, LazyStepsSurviveABallFarSmallerThanTheStep) {
  ExpectSameIterates("constraint { kind: L2_BALL size: 1e-9 } no_intercept: true",
                     "kind: SGD step_size: 10", 1, 300);
}

TEST(DescentTest, ASavedStateCarriesOn) {
  for (const std::string rule : {"SGD", "NESTEROV", "ADAM"}) {
    for (const std::string& set : AllSets()) {
      ExpectSameIterates(set + "l2: 0.3", "kind: " + rule + " step_size: 0.2", 3, 30, true);
    }
  }
}

TEST(RowSamplerTest, OnePassVisitsEachRowOnce) {
  for (const uint64_t rows : {1, 2, 3, 16, 17, 63, 64, 1000}) {
    const RowSampler sampler(MethodFrom("one_pass: true batch_rows: 7"), rows, /*seed=*/rows);
    std::vector<int> visits(rows);
    for (uint64_t t = 1; t <= rows + 1; ++t) {
      sampler.ForEach(t, [&](uint64_t row) { ++visits.at(row); });
    }
    EXPECT_EQ(visits, std::vector<int>(rows, 1));
  }
}

}  // namespace
}  // namespace talweg::reference
