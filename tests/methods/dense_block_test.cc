#include "server/methods/auto/dense_block.h"

#include <gtest/gtest.h>

#include "tests/reference/table.h"

namespace talweg::reference {
namespace {

constexpr size_t kMonths = 12;
constexpr size_t kDays = 30 * kMonths;
constexpr size_t kOrder = kMonths + kDays;

// Of one-hot months and days, so each month's column is the sum of its days'.
Vector CalendarHessian() {
  const size_t stride = PaddedOrder(kOrder);
  Vector matrix(MatrixSize(kOrder));
  for (size_t day = kMonths; day < kOrder; ++day) {
    const size_t month = day % kMonths;
    for (const size_t a : {month, day}) {
      for (const size_t b : {month, day}) matrix[a * stride + b] += a == b ? 1 + 1e-12 : 1;
    }
  }
  return matrix;
}

// With so weak a penalty each day is fitted almost exactly, and its month takes the days' median.
TEST(DenseBlockTest, FindsTheMinimumAmongColumnsThatMakeUpForEachOther) {
  constexpr double kL1 = 1e-3;
  Random random(1);
  const Vector targets = Normals(kOrder, random);
  Vector slopes(kOrder);
  for (size_t day = kMonths; day < kOrder; ++day) {
    slopes[day % kMonths] += slopes[day] = -1e-1 * (targets[day] + targets[day % kMonths]);
  }
  const Vector matrix = CalendarHessian();
  DenseBlock block(matrix, std::vector<Interval>(kOrder));
  const std::vector<Prices> prices(kOrder, {.l1 = kL1});
  Vector x(kOrder);
  block.Minimise(Vector(kOrder), slopes, prices, x);
  for (size_t a = 0; a < kOrder; ++a) {
    double slope = slopes[a];
    for (size_t b = 0; b < kOrder; ++b) slope += matrix[a * PaddedOrder(kOrder) + b] * x[b];
    const double kink = x[a] == 0 ? std::clamp(-slope, -kL1, kL1) : std::copysign(kL1, x[a]);
    ASSERT_NEAR(slope + kink, 0, 1e-6) << a;
  }
}

}  // namespace
}  // namespace talweg::reference
