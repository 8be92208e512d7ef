#include "worker/shards/kernels.h"

#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "worker/shards/entries.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "worker/shards/kernels.cc"
#include <hwy/foreach_target.h>

#include "common/math/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace talweg::HWY_NAMESPACE {
namespace {

static_assert(Stride(2) % kLanes == 0 && Block::kDenseSlack >= kLanes);

template <class Columns, class Values>
constexpr bool kDense = std::is_same_v<Columns, CountingColumns> && std::is_pointer_v<Values>;

template <bool Squared, class T>
HWY_INLINE T Power(T value) {
  if constexpr (Squared) return value * value;
  return value;
}

// One output, sparse rows. Scalar loads beat gather instructions here.

// When the weights outgrow the cache, the loops ask for those of the entries this far ahead.
constexpr size_t kAhead = 96;

template <class Columns>
bool ShouldLookAhead(const Tile& tile, size_t weights) {
  constexpr size_t kCachedWeights = 300'000;
  return std::is_pointer_v<Columns> && weights > kCachedWeights &&
         tile.block->starts[tile.end] + kAhead <= tile.block->starts.back();
}

template <bool Ahead, class Columns, class Values>
HWY_INLINE double SparseDot(Columns columns, Values values, size_t size, const double* weights) {
  const auto term = [&](size_t e) {
    if constexpr (Ahead) __builtin_prefetch(weights + columns[e + kAhead]);
    return values[e] * weights[columns[e]];
  };
  std::array<double, 4> sums{};
  size_t e = 0;
  for (; e + 4 <= size; e += 4) {
    for (size_t u = 0; u < 4; ++u) sums[u] += term(e + u);
  }
  for (; e < size; ++e) sums[0] += term(e);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

template <bool Squared, bool Ahead, class Columns, class Values>
HWY_INLINE void SparseAdd(Columns columns, Values values, size_t size, double coefficient,
                          double* sums) {
#pragma GCC unroll 4
  for (size_t e = 0; e < size; ++e) {
    if constexpr (Ahead) __builtin_prefetch(sums + columns[e + kAhead], 1);
    sums[columns[e]] += coefficient * Power<Squared, double>(values[e]);
  }
}

// One output, dense rows. The last vector of a row runs into the next row; those lanes meet zero
// weights, or are not written.

template <size_t Rows, class Value>
HWY_INLINE void DenseDots(const Value* x, std::span<const double> weights, Vec last_weights,
                          double intercept, double* scores) {
  const size_t width = weights.size();
  const size_t last = (width - 1) / kLanes * kLanes;
  std::array<Vec, Rows> sums;
  for (size_t r = 0; r < Rows; ++r) sums[r] = last_weights * Read(x + r * width + last);
  for (size_t j = 0; j < last; j += kLanes) {
    const Vec w = Read(&weights[j]);
    for (size_t r = 0; r < Rows; ++r) sums[r] = MulAdd(w, Read(x + r * width + j), sums[r]);
  }
  for (size_t r = 0; r < Rows; ++r) scores[r] = intercept + Total(sums[r]);
}

template <bool Squared, size_t Vectors, class Value>
HWY_INLINE void DenseAdd(const Value* x, std::span<const double> coefficients, size_t first,
                         std::span<double> sums) {
  std::array<Vec, Vectors> totals;
  totals.fill(All(0));
  x += first;
  const size_t tile_size = coefficients.size() * sums.size();
  for (const double coefficient : coefficients) {
    // This tile is in the cache by now, which leaves the memory free to fetch the next.
    for (size_t at = 0; at < Vectors * kLanes; at += 64 / sizeof(Value)) {
      __builtin_prefetch(x + tile_size + at, 0, 2);
    }
    for (size_t v = 0; v < Vectors; ++v) {
      totals[v] = MulAdd(All(coefficient), Power<Squared>(Read(x + v * kLanes)), totals[v]);
    }
    x += sums.size();
  }
  for (size_t v = 0; v < Vectors; ++v) {
    Write(Read(sums, first + v * kLanes) + totals[v], sums, first + v * kLanes);
  }
}

// Several outputs: the vectors run along them, up to two at a time. `ahead` may be 0.

template <size_t Vectors>
HWY_INLINE void PrefetchVectors(const double* from) {
  for (size_t line = 0; line < Vectors * kLanes; line += 8) __builtin_prefetch(from + line);
}

template <size_t Vectors, class Columns, class Values>
HWY_INLINE void WideDot(Columns columns, Values values, size_t size, const double* weights,
                        size_t stride, size_t ahead, double* scores) {
  std::array<Vec, Vectors> even;
  std::array<Vec, Vectors> odd;
  even.fill(All(0));
  odd.fill(All(0));
  for (size_t e = 0; e < size; ++e) {
    if (ahead > 0) PrefetchVectors<Vectors>(weights + columns[e + ahead] * stride);
    const double* row = weights + columns[e] * stride;
    for (size_t v = 0; v < Vectors; ++v) {
      even[v] = std::exchange(odd[v], MulAdd(All(values[e]), Read(row + v * kLanes), even[v]));
    }
  }
  for (size_t v = 0; v < Vectors; ++v) Write(even[v] + odd[v], scores + v * kLanes);
}

template <bool Squared, size_t Vectors, class Columns, class Values>
HWY_INLINE void WideAdd(Columns columns, Values values, size_t size,
                        std::span<const double> coefficients, size_t first, size_t stride,
                        size_t ahead, double* sums) {
  std::array<Vec, Vectors> factors;
  for (size_t v = 0; v < Vectors; ++v) factors[v] = Read(coefficients, first + v * kLanes);
  for (size_t e = 0; e < size; ++e) {
    if (ahead > 0) PrefetchVectors<Vectors>(sums + columns[e + ahead] * stride + first);
    double* row = sums + columns[e] * stride + first;
    const Vec value = All(Power<Squared, double>(values[e]));
    for (size_t v = 0; v < Vectors; ++v) {
      Write(MulAdd(value, factors[v], Read(row + v * kLanes)), row + v * kLanes);
    }
  }
}

template <class Columns, class Values>
void MultiplyAs(Columns columns, Values values, const Tile& tile, std::span<const double> weights,
                std::span<const double> intercepts, std::span<double> scores) {
  const uint32_t* starts = &tile.block->starts[tile.begin];
  const bool ahead = ShouldLookAhead<Columns>(tile, weights.size());
  const size_t outputs = intercepts.size();
  const size_t rows = tile.rows();
  if (outputs > 1) {
    std::array<double, 2 * kLanes> part;
    for (size_t i = 0; i < rows; ++i) {
      const size_t s = starts[i];
      for (size_t k = 0; k < outputs; k += part.size()) {
        const auto dot =
            k + kLanes < outputs ? WideDot<2, Columns, Values> : WideDot<1, Columns, Values>;
        dot(columns + s, values + s, starts[i + 1] - s, weights.data() + k, Stride(outputs),
            ahead ? kAhead / 4 : 0, part.data());
        for (size_t u = k; u < std::min(k + part.size(), outputs); ++u) {
          scores[i * outputs + u] = intercepts[u] + part[u - k];
        }
      }
    }
  } else if constexpr (kDense<Columns, Values>) {
    const Vec last = Read(weights, (weights.size() - 1) / kLanes * kLanes);
    size_t i = 0;
    for (; i + 4 <= rows; i += 4)
      DenseDots<4>(values + starts[i], weights, last, intercepts[0], &scores[i]);
    for (; i < rows; ++i)
      DenseDots<1>(values + starts[i], weights, last, intercepts[0], &scores[i]);
  } else {
    for (size_t i = 0; i < rows; ++i) {
      const size_t s = starts[i];
      const size_t size = starts[i + 1] - s;
      scores[i] =
          intercepts[0] + (ahead ? SparseDot<true>(columns + s, values + s, size, weights.data())
                                 : SparseDot<false>(columns + s, values + s, size, weights.data()));
    }
  }
}

template <bool Squared, class Columns, class Values>
void AddAs(Columns columns, Values values, const Tile& tile, std::span<const double> coefficients,
           std::span<double> sums) {
  const uint32_t* starts = &tile.block->starts[tile.begin];
  const size_t rows = tile.rows();
  const bool ahead = ShouldLookAhead<Columns>(tile, sums.size());
  const size_t outputs = coefficients.size() / rows;
  if (outputs > 1) {
    for (size_t i = 0; i < rows; ++i) {
      const size_t s = starts[i];
      for (size_t k = 0; k < outputs; k += 2 * kLanes) {
        const auto add = k + kLanes < outputs ? WideAdd<Squared, 2, Columns, Values>
                                              : WideAdd<Squared, 1, Columns, Values>;
        add(columns + s, values + s, starts[i + 1] - s, coefficients.subspan(i * outputs, outputs),
            k, Stride(outputs), ahead ? kAhead / 4 : 0, sums.data());
      }
    }
  } else if constexpr (kDense<Columns, Values>) {
    size_t j = 0;
    for (; j + 3 * kLanes < sums.size(); j += 4 * kLanes) {
      DenseAdd<Squared, 4>(values + starts[0], coefficients, j, sums);
    }
    for (; j < sums.size(); j += kLanes)
      DenseAdd<Squared, 1>(values + starts[0], coefficients, j, sums);
  } else {
    for (size_t i = 0; i < rows; ++i) {
      const size_t s = starts[i];
      const size_t size = coefficients[i] == 0 ? 0 : starts[i + 1] - s;
      ahead
          ? SparseAdd<Squared, true>(columns + s, values + s, size, coefficients[i], sums.data())
          : SparseAdd<Squared, false>(columns + s, values + s, size, coefficients[i], sums.data());
    }
  }
}

void MultiplyTile(const Tile& tile, std::span<const double> weights,
                  std::span<const double> intercepts, std::span<double> scores) {
  VisitEntries(*tile.block, [&](auto columns, auto values) {
    MultiplyAs(columns, values, tile, weights, intercepts, scores);
  });
}

void AddTile(const Tile& tile, bool squared, std::span<const double> coefficients,
             std::span<double> sums) {
  VisitEntries(*tile.block, [&](auto columns, auto values) {
    if (squared) {
      AddAs<true>(columns, values, tile, coefficients, sums);
    } else {
      AddAs<false>(columns, values, tile, coefficients, sums);
    }
  });
}

// Single rows, in no order.

template <class List>
HWY_INLINE void PrefetchRow(List list, size_t size) {
  if constexpr (std::is_pointer_v<List>) {
    constexpr size_t kLine = 64 / sizeof(*list);
    for (size_t e = 0; e < std::min(size + kLine - 1, 8 * kLine); e += kLine) {
      __builtin_prefetch(list + e);
    }
  }
}

// Highway's scalar target has no vector of four.
using Quad = float __attribute__((vector_size(16)));
using QuadBits = uint32_t __attribute__((vector_size(16)));

template <class Values>
HWY_INLINE Quad ReadQuad(Values values) {
  Quad quad;
  if constexpr (std::is_same_v<Values, const float*>) {
    std::memcpy(&quad, values, sizeof(quad));
  } else {
    for (int u = 0; u < 4; ++u) quad[u] = static_cast<float>(values[u]);
  }
  return quad;
}

HWY_INLINE Quad ReadColumns(const AscentColumn& first, const AscentColumn& second) {
  using Pair = double __attribute__((vector_size(16)));
  return std::bit_cast<Quad>(Pair{std::bit_cast<double>(first), std::bit_cast<double>(second)});
}

template <class Columns, class Values>
HWY_INLINE RowProbe Probe(Columns columns, Values values, size_t size, const AscentColumn* known) {
  Quad scores{};
  Quad reaches{};
  Quad factors{};
  size_t e = 0;
  for (; e + 4 <= size; e += 4) {
    const Quad low = ReadColumns(known[columns[e]], known[columns[e + 1]]);
    const Quad high = ReadColumns(known[columns[e + 2]], known[columns[e + 3]]);
    const Quad steps = __builtin_shufflevector(low, high, 1, 3, 5, 7);
    const Quad x = ReadQuad(values + e);
    scores += x * __builtin_shufflevector(low, high, 0, 2, 4, 6);
    reaches += x * x * steps;
    factors +=
        x * std::bit_cast<Quad>(std::bit_cast<QuadBits>(steps) << AscentColumn::kFactorShift);
  }
  const auto total = [](Quad sums) { return (sums[0] + sums[1]) + (sums[2] + sums[3]); };
  RowProbe probe{total(scores), total(reaches), total(factors)};
  for (; e < size; ++e) {
    const AscentColumn column = known[columns[e]];
    const auto x = static_cast<float>(values[e]);
    probe = {probe.score + x * column.weight, probe.reach + x * x * column.step,
             probe.factor + x * column.factor()};
  }
  return probe;
}

// Calls visit(columns, values, size) for the first row of a tile.
template <class Visit>
HWY_INLINE void VisitRow(const Tile& row, Visit visit) {
  const uint32_t* start = &row.block->starts[row.begin];
  VisitEntries(*row.block, [&](auto columns, auto values) {
    visit(columns + start[0], values + start[0], start[1] - start[0]);
  });
}

void ProbeEachRow(std::span<const Tile> rows, std::span<const AscentColumn> known,
                  std::span<RowProbe> probes) {
  for (size_t i = 0; i < probes.size(); ++i) {
    VisitRow(rows[i], [&](auto columns, auto values, size_t size) {
      probes[i] = Probe(columns, values, size, known.data());
    });
  }
}

void StepAlongEachRow(std::span<const Tile> rows, std::span<const double> changes,
                      std::span<AscentColumn> known) {
  for (size_t i = 0; i < changes.size(); ++i) {
    if (i + changes.size() < rows.size()) {
      VisitRow(rows[i + changes.size()], [](auto columns, auto values, size_t size) {
        PrefetchRow(columns, size);
        PrefetchRow(values, size);
      });
    }
    if (changes[i] == 0) continue;
    VisitRow(rows[i], [change = static_cast<float>(changes[i]), all = known.data()](
                          auto columns, auto values, size_t size) {
#pragma GCC unroll 4
      for (size_t e = 0; e < size; ++e) {
        AscentColumn& column = all[columns[e]];
        column.weight -= change * static_cast<float>(values[e]) * column.step;
      }
    });
  }
}

ListTotals TotalList(std::span<const double> list) {
  Vec sum = All(0);
  Vec magnitudes = All(0);
  Vec squares = All(0);
  for (size_t i = 0; i < list.size(); i += kLanes) {
    const Vec x = Read(list, i);
    sum += x;
    magnitudes += Abs(x);
    squares = MulAdd(x, x, squares);
  }
  return {Total(sum), Total(magnitudes), Total(squares)};
}

const char* NameOfTarget() { return hwy::TargetName(HWY_TARGET); }

}  // namespace
}  // namespace talweg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace talweg {

HWY_EXPORT(MultiplyTile);
HWY_EXPORT(AddTile);
HWY_EXPORT(ProbeEachRow);
HWY_EXPORT(StepAlongEachRow);
HWY_EXPORT(TotalList);
HWY_EXPORT(NameOfTarget);

void Multiply(const Tile& tile, std::span<const double> weights, std::span<const double> intercepts,
              std::span<double> scores) {
  HWY_DYNAMIC_DISPATCH(MultiplyTile)(tile, weights, intercepts, scores);
}

void AddTransposed(const Tile& tile, std::span<const double> coefficients, std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(AddTile)(tile, false, coefficients, sums);
}

void AddSquares(const Tile& tile, std::span<const double> coefficients, std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(AddTile)(tile, true, coefficients, sums);
}

void ProbeRows(std::span<const Tile> rows, std::span<const AscentColumn> columns,
               std::span<RowProbe> probes) {
  HWY_DYNAMIC_DISPATCH(ProbeEachRow)(rows, columns, probes);
}

void StepAlongRows(std::span<const Tile> rows, std::span<const double> changes,
                   std::span<AscentColumn> columns) {
  HWY_DYNAMIC_DISPATCH(StepAlongEachRow)(rows, changes, columns);
}

ListTotals Totals(std::span<const double> list) { return HWY_DYNAMIC_DISPATCH(TotalList)(list); }

const char* KernelInstructionSet() { return HWY_DYNAMIC_DISPATCH(NameOfTarget)(); }

}  // namespace talweg
#endif
