#include "server/selection/penalty_path.h"

#include <gmock/gmock.h>

#include <cmath>
#include <functional>

namespace talweg {
namespace {

using testing::ElementsAre;

// The automatic values of l2 that are tried, if the held-out loss is this function of log10(l2).
std::vector<double> Walk(PenaltyRange range, const std::function<double(double)>& loss) {
  v1::Selection selection;
  selection.mutable_l2()->set_automatic(true);
  std::vector<double> tried;
  for (PenaltyPath path(selection, {}, range); !path.done();
       path.Advance(loss(std::log10(tried.back())), false)) {
    tried.push_back(path.current().l2.value_or(-1));
  }
  return tried;
}

TEST(PenaltyPathTest, GoesPastTheExpectedRangeWhileTheLossFalls) {
  EXPECT_THAT(Walk({0.8, 0.8}, [](double x) { return 1 + std::abs(x + 2); }),
              ElementsAre(1, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001));
  EXPECT_THAT(Walk({1, 1}, [](double x) { return 1 + std::abs(x - 1); }),
              ElementsAre(1, 0.3, 0.1, 3, 10, 30));
}

TEST(PenaltyPathTest, CrossesAPlateauWhileSomeColumnIsStillHeldBack) {
  EXPECT_EQ(Walk({1e6, 0.01}, [](double x) { return x > -1.2 ? 2 : 1; }).back(), 0.003);
}

TEST(PenaltyPathTest, EndsWhenTheLossTendsToZero) {
  EXPECT_GT(Walk({1, 0.1}, [](double x) { return std::pow(10, x); }).back(), 1e-8);
}

}  // namespace
}  // namespace talweg
