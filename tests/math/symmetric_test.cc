#include "common/math/symmetric.h"

#include <gtest/gtest.h>

#include "tests/reference/table.h"
#include "tests/support/simd_targets.h"

namespace talweg::reference {
namespace {

Vector RandomRows(size_t count, size_t order, Random& random) {
  Vector rows(count * PaddedOrder(order));
  for (size_t r = 0; r < count; ++r) {
    std::ranges::copy(Normals(order, random), &rows[r * PaddedOrder(order)]);
  }
  return rows;
}

Vector Times(const Vector& upper_triangle, const Vector& x) {
  Vector product(x.size());
  for (size_t i = 0; i < x.size(); ++i) {
    for (size_t j = 0; j < x.size(); ++j) {
      product[i] += upper_triangle[std::min(i, j) * PaddedOrder(x.size()) + std::max(i, j)] * x[j];
    }
  }
  return product;
}

TEST(SymmetricTest, OuterProductsEqualPlainLoops) {
  ForEachSimdTarget([] {
    Random random(1);
    for (const size_t order : {1, 5, 24, 25, 70}) {
      for (const size_t count : {0, 1, 7, 150}) {
        const size_t stride = PaddedOrder(order);
        const Vector rows = RandomRows(count, order, random);
        Vector matrix(MatrixSize(order), 1);
        AddOuterProducts(rows, order, matrix);
        for (size_t i = 0; i < order; ++i) {
          for (size_t j = i; j < order; ++j) {
            double sum = 1;
            for (size_t r = 0; r < count; ++r) sum += rows[r * stride + i] * rows[r * stride + j];
            ASSERT_NEAR(matrix[i * stride + j], sum, 1e-11) << order << " " << count;
          }
        }
      }
    }
  });
}

TEST(SymmetricTest, RoughProductsHaveTheDigitsOfFloat32AtAnyScale) {
  ForEachSimdTarget([] {
    Random random(4);
    for (const size_t order : {1, 24, 25, 70}) {
      for (const double scale : {1e-100, 1.0, 1e100}) {
        Vector rows = RandomRows(150, order, random);
        for (double& x : rows) x *= scale;
        Vector exact(MatrixSize(order));
        Vector rough = exact;
        AddOuterProducts(rows, order, exact);
        AddOuterProducts(rows, order, rough, /*rough=*/true);
        for (size_t i = 0; i < order; ++i) {
          for (size_t at = i * PaddedOrder(order) + i, j = i; j < order; ++j, ++at) {
            ASSERT_NEAR(rough[at] / scale / scale, exact[at] / scale / scale, 2e-4) << order;
          }
        }
      }
    }
  });
}

TEST(SymmetricTest, CholeskySolvesWhateverTheScalesOfTheColumns) {
  ForEachSimdTarget([] {
    Random random(2);
    for (const size_t order : {1, 2, 23, 24, 25, 49, 130}) {
      const auto scale = [](size_t j) { return j % 3 == 0 ? 1e9 : j % 3 == 1 ? 1e-9 : 1; };
      Vector rows = RandomRows(2 * order + 3, order, random);
      for (size_t e = 0; e < rows.size(); ++e) rows[e] *= scale(e % PaddedOrder(order));
      Vector matrix(MatrixSize(order));
      AddOuterProducts(rows, order, matrix);
      const Vector expected = Normals(order, random);
      Vector x = expected;
      for (size_t j = 0; j < order; ++j) x[j] /= scale(j);
      x = Times(matrix, x);
      Cholesky(matrix, order).Solve(x);
      for (size_t j = 0; j < order; ++j) x[j] *= scale(j);
      EXPECT_LT(Difference(x, expected), 1e-11) << order;
    }
  });
}

TEST(SymmetricTest, CholeskySolvesForTheUnknownsThatItHasNotDropped) {
  ForEachSimdTarget([] {
    Random random(4);
    constexpr size_t kOrder = 60;
    Vector matrix(MatrixSize(kOrder));
    // Singular until four unknowns are gone.
    AddOuterProducts(RandomRows(kOrder - 4, kOrder, random), kOrder, matrix);
    Cholesky factor(matrix, kOrder);
    Vector expected = Normals(kOrder, random);
    const std::vector<size_t> dropped = {31, 0, 59, 30, 7, 48, 12, 23};
    for (const size_t place : dropped) expected[place] = 0;
    Vector x = Times(matrix, expected);
    for (const size_t place : dropped) {
      factor.Drop(place);
      x[place] = 0;
    }
    factor.Solve(x);
    EXPECT_LT(Difference(x, expected), 1e-7);
  });
}

TEST(SymmetricTest, CholeskySolvesASingularSystemThatHasASolution) {
  ForEachSimdTarget([] {
    Random random(3);
    constexpr size_t kOrder = 40;
    Vector matrix(MatrixSize(kOrder));
    AddOuterProducts(RandomRows(10, kOrder, random), kOrder, matrix);
    const Vector b = Times(matrix, Normals(kOrder, random));
    Vector x = b;
    Cholesky(matrix, kOrder).Solve(x);
    EXPECT_LT(Difference(Times(matrix, x), b), 1e-6);
  });
}

}  // namespace
}  // namespace talweg::reference
