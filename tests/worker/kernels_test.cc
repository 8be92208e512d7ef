#include "worker/shards/kernels.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <set>

#include "tests/reference/table.h"
#include "tests/support/simd_targets.h"
#include "worker/shards/compaction.h"

namespace talweg::reference {
namespace {

enum class Values { kOnes, kFloats, kDoubles };

// The same rows as a plain matrix and as a block.
struct Rows {
  static constexpr size_t kCount = 23;

  Rows(size_t width, double density, Values kind, bool compact) : width(width) {
    Random random(width);
    std::vector<uint32_t> columns;
    Vector values;
    std::vector<uint32_t> starts = {0};
    for (size_t i = 0; i < kCount; ++i) {
      Vector& row = matrix.emplace_back(width);
      // Columns come in no particular order, and a sparse block has an empty row.
      for (size_t j = width; j-- > 0;) {
        if (random.Uniform() >= density || (density < 1 && i == 5)) continue;
        row[j] = kind == Values::kOnes ? 1 : Normal(random);
        if (kind == Values::kFloats) row[j] = std::round(row[j] * 64) / 64;
        columns.push_back(j);
        values.push_back(row[j]);
      }
      starts.push_back(values.size());
    }
    block.starts = starts;
    block.labels = Vector(kCount);
    block.columns = columns;
    EXPECT_FALSE(StoreValues(values, /*may_round=*/false, block));
    if (compact) CompactColumns(width, block);
  }

  size_t width;
  std::vector<Vector> matrix;
  Block block;
};

void ForEachLayout(const std::function<void(const Rows&, const Tile&, size_t outputs)>& test) {
  for (const size_t width : {1, 7, 8, 37}) {
    for (const double density : {0.3, 0.8, 1.0}) {
      for (const Values kind : {Values::kOnes, Values::kFloats, Values::kDoubles}) {
        for (const bool compact : {false, true}) {
          const Rows rows(width, density, kind, compact);
          ForEachSimdTarget([&] {
            for (const size_t outputs : {1, 3, 8, 9, 17}) {
              SCOPED_TRACE(testing::Message()
                           << "width " << width << ", columns " << rows.block.columns.index()
                           << ", values " << rows.block.values.index() << ", outputs " << outputs);
              test(rows, {&rows.block, 0, 1}, outputs);
              test(rows, {&rows.block, 4, Rows::kCount}, outputs);
            }
          });
        }
      }
    }
  }
}

TEST(KernelsTest, TheRowsCoverEveryLayout) {
  std::set<std::pair<size_t, size_t>> layouts;
  ForEachLayout([&](const Rows& rows, const Tile& /*tile*/, size_t /*outputs*/) {
    layouts.emplace(rows.block.columns.index(), rows.block.values.index());
  });
  // A dense block always stores its values.
  EXPECT_EQ(layouts.size(), std::variant_size_v<decltype(Block::columns)> *
                                    std::variant_size_v<decltype(Block::values)> -
                                1);
}

TEST(KernelsTest, ScoresEqualPlainLoops) {
  Random random(1);
  ForEachLayout([&](const Rows& rows, const Tile& tile, size_t outputs) {
    const Vector weights = Normals(rows.width * Stride(outputs), random);
    const Vector intercepts = Normals(outputs, random);
    Vector expected;
    for (size_t i = tile.begin; i < tile.end; ++i) {
      for (size_t k = 0; k < outputs; ++k) {
        double& score = expected.emplace_back(intercepts[k]);
        for (size_t j = 0; j < rows.width; ++j) {
          score += rows.matrix[i][j] * weights[j * Stride(outputs) + k];
        }
      }
    }
    Vector scores(expected.size(), NAN);
    Multiply(tile, weights, intercepts, scores);
    for (size_t e = 0; e < scores.size(); ++e) ASSERT_NEAR(scores[e], expected[e], 1e-12);
  });
}

TEST(KernelsTest, ColumnSumsEqualPlainLoops) {
  Random random(2);
  ForEachLayout([&](const Rows& rows, const Tile& tile, size_t outputs) {
    Vector coefficients = Normals(tile.rows() * outputs, random);
    for (size_t e = 1; e < coefficients.size(); e += 3) coefficients[e] = 0;
    Vector sums(rows.width * Stride(outputs), 1);
    Vector squares = sums;
    AddTransposed(tile, coefficients, sums);
    AddSquares(tile, coefficients, squares);
    for (size_t j = 0; j < rows.width; ++j) {
      for (size_t k = 0; k < outputs; ++k) {
        double sum = 1;
        double square = 1;
        for (size_t i = 0; i < tile.rows(); ++i) {
          const double x = rows.matrix[tile.begin + i][j];
          sum += coefficients[i * outputs + k] * x;
          square += coefficients[i * outputs + k] * x * x;
        }
        ASSERT_NEAR(sums[j * Stride(outputs) + k], sum, 1e-12);
        ASSERT_NEAR(squares[j * Stride(outputs) + k], square, 1e-12);
      }
    }
  });
}

TEST(KernelsTest, TheLastColumnOfAWideBlockKeepsItsNumber) {
  for (const uint32_t width : {32769, 65535, 65536, 65537}) {
    Block block{.starts = {0, 1}, .columns = std::vector{width - 1}, .labels = {0}};
    CompactColumns(width, block);
    Vector weights(width);
    weights.back() = 3;
    Vector score(1);
    Multiply({&block, 0, 1}, weights, Vector{1}, score);
    EXPECT_EQ(score[0], 4) << width;
  }
}

TEST(KernelsTest, TotalsEqualPlainLoops) {
  ForEachSimdTarget([] {
    Vector list;
    ListTotals expected;
    for (int i = 0; i < 20; ++i) {
      const ListTotals totals = Totals(list);
      EXPECT_EQ(totals.sum, expected.sum);
      EXPECT_EQ(totals.magnitudes, expected.magnitudes);
      EXPECT_EQ(totals.squares, expected.squares);
      const double x = list.emplace_back(i % 3 == 0 ? -i : i);
      expected = {expected.sum + x, expected.magnitudes + i, expected.squares + x * x};
    }
  });
}

}  // namespace
}  // namespace talweg::reference
