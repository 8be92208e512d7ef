#include "worker/shards/kernels.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <numeric>
#include <set>

#include "common/link/ascent_column.h"
#include "tests/reference/table.h"
#include "tests/support/simd_targets.h"
#include "worker/shards/compaction.h"
#include "worker/shards/row_kernels.h"

namespace talweg::reference {
namespace {

enum class Values { kOnes, kCounts, kFloats, kDoubles };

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
        if (kind == Values::kCounts) row[j] = 1 + random.Below(3);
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
      for (const Values kind :
           {Values::kOnes, Values::kCounts, Values::kFloats, Values::kDoubles}) {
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

// Padded for the first of the two tiles.
size_t StrideFor(const Tile& tile, size_t outputs) {
  return outputs > 1 && tile.begin == 0 ? InWholeVectors(outputs) : outputs;
}

TEST(KernelsTest, TheRowsCoverEveryLayout) {
  std::set<std::pair<size_t, size_t>> layouts;
  ForEachLayout([&](const Rows& rows, const Tile& /*tile*/, size_t /*outputs*/) {
    layouts.emplace(rows.block.columns.index(), rows.block.values.index());
  });
  // A dense block always stores its values, and never as bytes.
  EXPECT_EQ(layouts.size(), std::variant_size_v<decltype(Block::columns)> *
                                    std::variant_size_v<decltype(Block::values)> -
                                2);
}

TEST(KernelsTest, ScoresEqualPlainLoops) {
  Random random(1);
  ForEachLayout([&](const Rows& rows, const Tile& tile, size_t outputs) {
    const size_t stride = StrideFor(tile, outputs);
    const Vector weights = Normals(rows.width * stride + kVectorNumbers, random);
    const Vector intercepts = Normals(outputs, random);
    Vector expected;
    for (size_t i = tile.begin; i < tile.end; ++i) {
      for (size_t k = 0; k < outputs; ++k) {
        double& score = expected.emplace_back(intercepts[k]);
        for (size_t j = 0; j < rows.width; ++j) {
          score += rows.matrix[i][j] * weights[j * stride + k];
        }
      }
    }
    Vector scores(expected.size(), NAN);
    Multiply(tile, {std::span(weights).first(rows.width * stride), stride}, intercepts, scores);
    for (size_t e = 0; e < scores.size(); ++e) ASSERT_NEAR(scores[e], expected[e], 1e-12);
  });
}

TEST(KernelsTest, ColumnSumsEqualPlainLoops) {
  Random random(2);
  ForEachLayout([&](const Rows& rows, const Tile& tile, size_t outputs) {
    Vector coefficients = Normals(tile.rows() * outputs, random);
    for (size_t e = 1; e < coefficients.size(); e += 3) coefficients[e] = 0;
    const size_t stride = StrideFor(tile, outputs);
    Vector sums(rows.width * stride + kVectorNumbers, 1);
    Vector squares = sums;
    AddTransposed(tile, coefficients, {std::span(sums).first(rows.width * stride), stride});
    AddSquares(tile, coefficients, {std::span(squares).first(rows.width * stride), stride});
    for (size_t j = 0; j < rows.width; ++j) {
      for (size_t k = 0; k < outputs; ++k) {
        double sum = 1;
        double square = 1;
        for (size_t i = 0; i < tile.rows(); ++i) {
          const double x = rows.matrix[tile.begin + i][j];
          sum += coefficients[i * outputs + k] * x;
          square += coefficients[i * outputs + k] * x * x;
        }
        ASSERT_NEAR(sums[j * stride + k], sum, 1e-12);
        ASSERT_NEAR(squares[j * stride + k], square, 1e-12);
      }
    }
  });
}

TEST(KernelsTest, MomentsEqualPlainLoops) {
  Random random(3);
  ForEachLayout([&](const Rows& rows, const Tile& tile, size_t /*outputs*/) {
    const Vector coefficients = Normals(tile.rows(), random);
    Vector pairs(2 * rows.width, 1);
    Vector expected = pairs;
    AddMoments(tile, coefficients, pairs);
    for (size_t i = 0; i < tile.rows(); ++i) {
      for (size_t j = 0; j < pairs.size(); ++j) {
        expected[j] += coefficients[i] * std::pow(rows.matrix[tile.begin + i][j / 2], 1 + j % 2);
      }
    }
    ASSERT_LT(Difference(pairs, expected), 1e-12);
  });
}

TEST(KernelsTest, ProbesAndStepsOfSingleRowsEqualPlainLoops) {
  Random random(4);
  ForEachLayout([&](const Rows& rows, const Tile& tile, size_t outputs) {
    const size_t width = AscentColumnSize(outputs);
    std::vector<float> given;
    const auto draw = [&] { return static_cast<float>(0.1 + random.Uniform()); };
    while (given.size() < rows.width * width) {
      given.push_back(given.size() % width < outputs ? draw() : StepWithFactor(draw(), draw()));
    }
    std::vector<RowPlace> places;
    for (size_t i = tile.begin; i < tile.end; ++i) {
      places.push_back(
          {&rows.block, rows.block.starts[i], rows.block.starts[i + 1] - rows.block.starts[i]});
    }
    Vector changes = Normals(places.size() * outputs, random);
    for (size_t s = 1; s < changes.size(); s += 3) changes[s] = 0;
    Vector room(rows.width * outputs + MovingColumns::kRoom, NAN);
    const std::span moves = std::span(room).first(rows.width * outputs);
    MovingColumns columns(given, outputs, moves);
    columns.Step(places, changes);
    std::vector<RowProbe> probes(places.size());
    Vector scores(changes.size(), 1);
    columns.Probe(places, probes, scores);
    std::move(columns).WriteMoves();

    Vector expected_moves(moves.size());
    for (size_t at = 0; at < moves.size(); ++at) {
      for (size_t i = 0; i < places.size(); ++i) {
        expected_moves[at] +=
            changes[i * outputs + at % outputs] * rows.matrix[tile.begin + i][at / outputs];
      }
    }
    ASSERT_LT(Difference(moves, expected_moves), 1e-4);
    Vector expected_scores(scores.size(), 1);
    for (size_t i = 0; i < places.size(); ++i) {
      Vector sums(2);
      for (size_t j = 0; j < rows.width; ++j) {
        const double x = rows.matrix[tile.begin + i][j];
        const float step = given[j * width + outputs];
        sums[0] += x * x * step;
        sums[1] += x * FactorOf(step);
        for (size_t k = 0; k < outputs; ++k) {
          expected_scores[i * outputs + k] +=
              x * (given[j * width + k] - step * expected_moves[j * outputs + k]);
        }
      }
      ASSERT_LT(Difference(Vector{probes[i].reach, probes[i].factor}, sums), 1e-4);
    }
    ASSERT_LT(Difference(scores, expected_scores), 1e-3);
  });
}

TEST(KernelsTest, ARenumberedBlockHasTheColumnsThatWereKept) {
  ForEachLayout([&](const Rows& rows, const Tile& tile, size_t /*outputs*/) {
    std::vector<uint32_t> numbers(rows.width, kDroppedColumn);
    for (size_t j = 0; j < rows.width; j += 3) numbers[j] = j / 3;
    Vector weights((rows.width + 2) / 3);
    std::iota(weights.begin(), weights.end(), 1);
    Block narrow = rows.block;
    RenumberColumns(numbers, narrow);
    CompactColumns(weights.size(), narrow);
    Vector scores(tile.rows());
    Multiply({&narrow, tile.begin, tile.end}, {weights}, Vector{0}, scores);
    for (size_t i = 0; i < tile.rows(); ++i) {
      double score = 0;
      for (size_t j = 0; j < weights.size(); ++j)
        score += rows.matrix[tile.begin + i][3 * j] * weights[j];
      ASSERT_NEAR(scores[i], score, 1e-12);
    }
  });
}

// These loops look ahead, but never past the block.
TEST(KernelsTest, WeightsThatOutgrowTheCacheGiveTheSameSums) {
  const Rows rows(200, 0.3, Values::kFloats, /*compact=*/false);
  const Tile tile{&rows.block, 0, Rows::kCount};
  Random random(5);
  const Vector weights = Normals(rows.width * kVectorNumbers, random);
  const auto results = [&](size_t length) {
    Vector padded = weights;
    padded.resize(length);
    for (const size_t outputs : {1, 3}) {
      Vector scores(Rows::kCount * outputs);
      Multiply(tile, {padded, outputs}, Vector(outputs), scores);
      AddTransposed(tile, scores, {padded, outputs});
      AddMoments(tile, std::span(scores).first(Rows::kCount), padded);
    }
    return Vector(padded.begin(), padded.begin() + std::ssize(weights));
  };
  ForEachSimdTarget([&] { EXPECT_EQ(results(1'000'000), results(weights.size())); });
}

TEST(KernelsTest, TheLastColumnOfAWideBlockKeepsItsNumber) {
  for (const uint32_t width : {32769, 65535, 65536, 65537}) {
    Block block{.starts = {0, 1}, .columns = std::vector{width - 1}, .labels = {0}};
    CompactColumns(width, block);
    Vector weights(width);
    weights.back() = 3;
    Vector score(1);
    Multiply({&block, 0, 1}, {weights}, Vector{1}, score);
    EXPECT_EQ(score[0], 4) << width;
  }
}

TEST(KernelsTest, OnlyWholeNumbersUpTo255AreStoredAsBytes) {
  const auto takes_bytes = [](double last) {
    Vector values(1000, 2);
    values.push_back(last);
    Block block{.starts = {0, 1001}, .columns = std::vector<uint32_t>(1001), .labels = {0}};
    StoreValues(values, /*may_round=*/false, block);
    Vector score(1);
    const Vector weights = {1};
    Multiply({&block, 0, 1}, {weights}, Vector{0}, score);
    EXPECT_DOUBLE_EQ(score[0], 2000 + last);
    return std::holds_alternative<SharedList<uint8_t>>(block.values);
  };
  for (const double count : {0, 1, 255}) EXPECT_TRUE(takes_bytes(count)) << count;
  for (const double other : {-1.0, 0.5, 256.0, 3 + 1e-12, 1e30}) {
    EXPECT_FALSE(takes_bytes(other)) << other;
  }
}

TEST(KernelsTest, TotalsEqualPlainLoops) {
  ForEachSimdTarget([] {
    Vector list;
    ListTotals expected;
    for (int i = 0; i < 20; ++i) {
      const ListTotals totals = Totals(list, Vector(list.size(), 2));
      EXPECT_EQ(totals.other_sum, 2 * i);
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
