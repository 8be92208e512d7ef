#include "worker/tasks/resting_rows.h"

#include <gmock/gmock.h>

#include <numeric>

namespace talweg {
namespace {

using testing::ElementsAre;

// Rows of the positive class, whose hinge has its kink at the score 1.
class RestingRowsTest : public testing::Test {
 protected:
  // Visits every row, which meets its score in `scores` plus `drift`.
  void Visit(double drift) {
    std::vector<size_t> rows(scores.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::vector met = scores;
    for (double& score : met) score += drift;
    RestingRows(*hinge, rows.size(), rests)
        .Note({rows, std::vector<double>(rows.size(), 1), met, before, after});
  }

  std::vector<int> RoundsThatEachSitsOut() {
    std::vector<int> rounds(scores.size());
    RestingRows resting(*hinge, scores.size(), rests);
    for (size_t row = 0; row < scores.size(); ++row) {
      while (resting.SitsOut(row)) ++rounds[row];
    }
    return rounds;
  }

  static std::unique_ptr<Loss> Hinge() {
    v1::Loss loss;
    loss.set_kind(v1::Loss::HINGE);
    return MakeLoss(loss, 2);
  }

  const std::unique_ptr<Loss> hinge = Hinge();
  const std::vector<double> scores = {1, 1.005, 1.015, 1.03, 9, -9, 9};
  const std::vector<double> before = {-0.5, 0, 0, 0, 0, -1, -1};
  const std::vector<double> after = {-0.5, 0, 0, 0, 0, -1, 0};
  internal::Rests rests;
};

TEST_F(RestingRowsTest, NoneRestsBeforeTheDriftIsKnown) {
  Visit(0);
  EXPECT_THAT(RoundsThatEachSitsOut(), testing::Each(0));
}

TEST_F(RestingRowsTest, ARowWhoseSlopeStaysRestsTheLongerTheFurtherItLiesFromTheKink) {
  Visit(0.005);
  Visit(0);
  EXPECT_THAT(RoundsThatEachSitsOut(), ElementsAre(0, 0, 1, 2, 8, 8, 0));
}

}  // namespace
}  // namespace talweg
