#include "worker/shards/kernels.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "worker/shards/entries.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "worker/shards/kernels.cc"
#include <hwy/foreach_target.h>

#include "common/math/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace talweg::HWY_NAMESPACE {
namespace {

static_assert(kVectorNumbers % kLanes == 0 && Block::kDenseSlack >= kLanes);

template <class Columns, class Values>
constexpr bool kDense =
    std::is_same_v<Columns, CountingColumns> &&
    (std::is_same_v<Values, const float*> || std::is_same_v<Values, const double*>);

template <bool Squared, class T>
HWY_INLINE T Power(T value) {
  if constexpr (Squared) return value * value;
  return value;
}

// Highway's scalar target has no such vectors.
using Pair = double __attribute__((vector_size(16)));

HWY_INLINE void AddPair(Pair pair, double* to) {
  Pair sum;
  std::memcpy(&sum, to, sizeof(sum));
  sum += pair;
  std::memcpy(to, &sum, sizeof(sum));
}

// One output, sparse rows. Scalar loads beat gather instructions here.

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

// A sweep reads a dense tile twice. Each time it asks for one half of the next tile, a little at a
// time, so that the memory is never idle.
template <class Value>
class HalfAhead {
 public:
  HalfAhead(const Value* first, const Tile& tile, size_t width, bool second) {
    const size_t size = tile.rows() * width;
    // As a number, since it may lie past the block.
    at_ = reinterpret_cast<uintptr_t>(first) +
          sizeof(Value) * (tile.stride * size + (second ? size / 2 : 0));
  }

  template <size_t Vectors>
  HWY_INLINE void NoteRead() {
    constexpr size_t kBytes = Vectors * kLanes * sizeof(Value) / 2;
    for (size_t line = 0; line < kBytes; line += 64) {
      __builtin_prefetch(reinterpret_cast<const void*>(at_ + line));  // NOLINT(*-int-to-ptr)
    }
    at_ += kBytes;
  }

 private:
  uintptr_t at_;
};

// One output, dense rows. The last vector of a row runs into the next row; those lanes meet zero
// weights, or are not written.

template <size_t Rows, class Value>
HWY_INLINE void DenseDots(const Value* x, std::span<const double> weights,
                          const double* last_weights, double intercept, HalfAhead<Value>& ahead,
                          double* scores) {
  const size_t width = weights.size();
  const size_t last = (width - 1) / kLanes * kLanes;
  std::array<Vec, Rows> sums;
  sums.fill(All(0));
  for (size_t j = 0; j <= last; j += kLanes) {
    ahead.template NoteRead<Rows>();
    const Vec w = Read(j < last ? &weights[j] : last_weights);
    for (size_t r = 0; r < Rows; ++r) sums[r] = MulAdd(w, Read(x + r * width + j), sums[r]);
  }
  if constexpr (Rows == kLanes) {
    Write(All(intercept) + TotalOfEach(sums), scores);
  } else {
    static_assert(Rows == 1);
    *scores = intercept + Total(sums[0]);
  }
}

template <bool Squared, size_t Vectors, class Value>
HWY_INLINE void DenseAdd(const Value* x, std::span<const double> coefficients, size_t first,
                         HalfAhead<Value>& ahead, std::span<double> sums) {
  std::array<Vec, Vectors> totals;
  totals.fill(All(0));
  x += first;
  for (const double coefficient : coefficients) {
    ahead.template NoteRead<Vectors>();
    for (size_t v = 0; v < Vectors; ++v) {
      totals[v] = MulAdd(All(coefficient), Power<Squared>(Read(x + v * kLanes)), totals[v]);
    }
    x += sums.size();
  }
  for (size_t v = 0; v < Vectors; ++v) {
    Write(Read(sums, first + v * kLanes) + totals[v], sums, first + v * kLanes);
  }
}

// Several outputs: the vectors run along them, up to two at a time. Dense rows share their columns,
// and go several at a time. `ahead` may be 0.

template <size_t Vectors>
HWY_INLINE void PrefetchVectors(const double* from) {
  for (size_t line = 0; line < Vectors * kLanes; line += 8) __builtin_prefetch(from + line);
  __builtin_prefetch(from + Vectors * kLanes - 1);
}

template <size_t Rows, size_t Vectors, class Columns, class Values>
HWY_INLINE void WideDots(Columns columns, Values values, size_t size,
                         ByColumn<const double> weights, std::span<const double> intercepts,
                         size_t first, size_t ahead, std::span<double> scores) {
  const size_t outputs = intercepts.size();
  const double* base = weights.numbers.data() + first;
  // A single row takes turns between two sums, or else each term would wait for the last.
  std::array<std::array<Vec, Vectors>, Rows + 1> sums;
  for (auto& row : sums) row.fill(All(0));
  for (size_t e = 0; e < size; ++e) {
    if (ahead > 0) PrefetchVectors<Vectors>(base + columns[e + ahead] * weights.stride);
    const double* column = base + columns[e] * weights.stride;
    for (size_t v = 0; v < Vectors; ++v) {
      const Vec w = Read(column + v * kLanes);
      for (size_t r = 0; r < Rows; ++r)
        sums[r][v] = MulAdd(All(values[r * size + e]), w, sums[r][v]);
      if constexpr (Rows == 1) std::swap(sums[0][v], sums[1][v]);
    }
  }
  for (size_t r = 0; r < Rows; ++r) {
    for (size_t v = 0, k = first; v < Vectors; ++v, k += kLanes) {
      Write(Read(intercepts, k) + (sums[r][v] + sums[Rows][v]),
            scores.subspan(r * outputs, outputs), k);
    }
  }
}

template <bool Squared, size_t Rows, size_t Vectors, class Columns, class Values>
HWY_INLINE void WideAdd(Columns columns, Values values, size_t size,
                        std::span<const double> coefficients, size_t first, size_t ahead,
                        ByColumn<double> sums) {
  double* base = sums.numbers.data() + first;
  const size_t outputs = coefficients.size() / Rows;
  std::array<std::array<Vec, Vectors>, Rows> factors;
  for (size_t r = 0; r < Rows; ++r) {
    for (size_t v = 0; v < Vectors; ++v) {
      factors[r][v] = Read(coefficients.subspan(r * outputs, outputs), first + v * kLanes);
    }
  }
  for (size_t e = 0; e < size; ++e) {
    if (ahead > 0) PrefetchVectors<Vectors>(base + columns[e + ahead] * sums.stride);
    double* column = base + columns[e] * sums.stride;
    std::array<Vec, Rows> x;
    for (size_t r = 0; r < Rows; ++r) x[r] = All(Power<Squared, double>(values[r * size + e]));
    for (size_t v = 0; v < Vectors; ++v) {
      Vec sum = Read(column + v * kLanes);
      for (size_t r = 0; r < Rows; ++r) sum = MulAdd(x[r], factors[r][v], sum);
      Write(sum, column + v * kLanes);
    }
  }
}

// Calls visit.operator()<Rows, Vectors>(row, first output) until the tile and outputs are covered.
template <bool Dense, class Visit>
HWY_INLINE void ForWideParts(size_t rows, size_t outputs, Visit visit) {
  const auto visit_rows = [&]<size_t Rows>(size_t i) HWY_ATTR {
    size_t k = 0;
    for (; k + kLanes < outputs; k += 2 * kLanes) visit.template operator()<Rows, 2>(i, k);
    if (k < outputs) visit.template operator()<Rows, 1>(i, k);
  };
  size_t i = 0;
  if constexpr (Dense) {
    for (; i + 4 <= rows; i += 4) visit_rows.template operator()<4>(i);
  }
  for (; i < rows; ++i) visit_rows.template operator()<1>(i);
}

template <class Columns, class Values>
void MultiplyAs(Columns columns, Values values, const Tile& tile, ByColumn<const double> by_column,
                std::span<const double> intercepts, std::span<double> scores) {
  const std::span weights = by_column.numbers;
  const uint32_t* starts = &tile.block->starts[tile.begin];
  const size_t limit = LookAheadLimit<Columns>(*tile.block, weights.size_bytes());
  const size_t outputs = intercepts.size();
  const size_t rows = tile.rows();
  if (outputs > 1) {
    ForWideParts<kDense<Columns, Values>>(
        rows, outputs, [&]<size_t Rows, size_t Vectors>(size_t i, size_t k) HWY_ATTR {
          WideDots<Rows, Vectors>(
              columns + starts[i], values + starts[i], starts[i + 1] - starts[i], by_column,
              intercepts, k, starts[i + 1] < limit ? kAhead / 8 : 0, scores.subspan(i * outputs));
        });
  } else if constexpr (kDense<Columns, Values>) {
    const size_t width = weights.size();
    std::array<double, kLanes> last;  // NOLINT(*-member-init)
    Write(Read(weights, (width - 1) / kLanes * kLanes), last.data());
    const auto* x = values + tile.begin * width;
    HalfAhead next(x, tile, width, false);
    size_t i = 0;
    for (; i + kLanes <= rows; i += kLanes)
      DenseDots<kLanes>(x + i * width, weights, last.data(), intercepts[0], next, &scores[i]);
    for (; i < rows; ++i)
      DenseDots<1>(x + i * width, weights, last.data(), intercepts[0], next, &scores[i]);
  } else {
    for (size_t i = 0; i < rows; ++i) {
      const size_t s = starts[i];
      const size_t size = starts[i + 1] - s;
      scores[i] =
          intercepts[0] + (starts[i + 1] < limit
                               ? SparseDot<true>(columns + s, values + s, size, weights.data())
                               : SparseDot<false>(columns + s, values + s, size, weights.data()));
    }
  }
}

template <bool Squared, class Columns, class Values>
void AddAs(Columns columns, Values values, const Tile& tile, std::span<const double> coefficients,
           ByColumn<double> by_column) {
  const std::span sums = by_column.numbers;
  const uint32_t* starts = &tile.block->starts[tile.begin];
  const size_t rows = tile.rows();
  const size_t limit = LookAheadLimit<Columns>(*tile.block, sums.size_bytes());
  const size_t outputs = coefficients.size() / rows;
  if (outputs > 1) {
    ForWideParts<kDense<Columns, Values>>(
        rows, outputs, [&]<size_t Rows, size_t Vectors>(size_t i, size_t k) HWY_ATTR {
          WideAdd<Squared, Rows, Vectors>(columns + starts[i], values + starts[i],
                                          starts[i + 1] - starts[i],
                                          coefficients.subspan(i * outputs, Rows * outputs), k,
                                          starts[i + 1] < limit ? kAhead / 8 : 0, by_column);
        });
  } else if constexpr (kDense<Columns, Values>) {
    const auto* x = values + tile.begin * sums.size();
    HalfAhead next(x, tile, sums.size(), !Squared);
    size_t j = 0;
    for (; j + 3 * kLanes < sums.size(); j += 4 * kLanes) {
      DenseAdd<Squared, 4>(x, coefficients, j, next, sums);
    }
    for (; j < sums.size(); j += kLanes) DenseAdd<Squared, 1>(x, coefficients, j, next, sums);
  } else {
    for (size_t i = 0; i < rows; ++i) {
      const size_t s = starts[i];
      const size_t size = coefficients[i] == 0 ? 0 : starts[i + 1] - s;
      starts[i + 1] < limit
          ? SparseAdd<Squared, true>(columns + s, values + s, size, coefficients[i], sums.data())
          : SparseAdd<Squared, false>(columns + s, values + s, size, coefficients[i], sums.data());
    }
  }
}

// Like VisitEntries. Hashing gives most blocks of ones a stray 2, but few of their tiles.
template <class Visit>
void VisitTile(const Tile& tile, Visit visit) {
  VisitEntries(*tile.block, [&]<class Values>(auto columns, Values values) {
    if constexpr (std::is_same_v<Values, const uint8_t*>) {
      const uint8_t* first = values + tile.block->starts[tile.begin];
      const uint8_t* end = values + tile.block->starts[tile.end];
      if (first < end && *first == 1 && std::equal(first + 1, end, first)) {
        return visit(columns, UnitValues());
      }
    }
    visit(columns, values);
  });
}

void MultiplyTile(const Tile& tile, ByColumn<const double> weights,
                  std::span<const double> intercepts, std::span<double> scores) {
  VisitTile(tile, [&](auto columns, auto values) {
    MultiplyAs(columns, values, tile, weights, intercepts, scores);
  });
}

void AddTile(const Tile& tile, bool squared, std::span<const double> coefficients,
             ByColumn<double> sums) {
  VisitTile(tile, [&](auto columns, auto values) {
    if (squared) {
      AddAs<true>(columns, values, tile, coefficients, sums);
    } else {
      AddAs<false>(columns, values, tile, coefficients, sums);
    }
  });
}

template <class Columns, class Values>
void AddMomentsAs(Columns columns, Values values, const Tile& tile,
                  std::span<const double> coefficients, std::span<double> pairs) {
  if constexpr (kDense<Columns, Values>) {
    const size_t width = pairs.size() / 2;
    std::vector<double> apart(2 * width);
    AddAs<false>(columns, values, tile, coefficients, {std::span(apart).first(width)});
    AddAs<true>(columns, values, tile, coefficients, {std::span(apart).last(width)});
    for (size_t j = 0; j < width; ++j) AddPair(Pair{apart[j], apart[width + j]}, &pairs[2 * j]);
  } else {
    const uint32_t* starts = &tile.block->starts[tile.begin];
    const size_t limit = LookAheadLimit<Columns>(*tile.block, pairs.size_bytes());
    double* const sums = pairs.data();
    for (size_t i = 0; i < tile.rows(); ++i) {
      const auto row_columns = columns + starts[i];
      const auto row_values = values + starts[i];
      const double coefficient = coefficients[i];
      const size_t ahead = starts[i + 1] < limit ? kAhead / 2 : 0;
#pragma GCC unroll 2
      for (size_t e = 0, size = starts[i + 1] - starts[i]; e < size; ++e) {
        __builtin_prefetch(sums + 2 * size_t{row_columns[e + ahead]}, 1);
        const double x = row_values[e];
        AddPair(Pair{coefficient, coefficient * x} * x, sums + 2 * size_t{row_columns[e]});
      }
    }
  }
}

void AddTileMoments(const Tile& tile, std::span<const double> coefficients,
                    std::span<double> pairs) {
  VisitTile(tile, [&](auto columns, auto values) {
    AddMomentsAs(columns, values, tile, coefficients, pairs);
  });
}

ListTotals TotalList(std::span<const double> list, std::span<const double> other) {
  Vec sum = All(0);
  Vec magnitudes = All(0);
  Vec squares = All(0);
  Vec other_sum = All(0);
  const auto add = [&](Vec x, Vec y) HWY_ATTR {
    sum += x;
    magnitudes += Abs(x);
    squares = MulAdd(x, x, squares);
    other_sum += y;
  };
  size_t i = 0;
  for (; i + kLanes <= list.size(); i += kLanes) add(Read(&list[i]), Read(&other[i]));
  if (i < list.size()) add(Read(list, i), Read(other, i));
  return {Total(sum), Total(magnitudes), Total(squares), Total(other_sum)};
}

const char* NameOfTarget() { return hwy::TargetName(HWY_TARGET); }

}  // namespace
}  // namespace talweg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace talweg {

HWY_EXPORT(MultiplyTile);
HWY_EXPORT(AddTile);
HWY_EXPORT(AddTileMoments);
HWY_EXPORT(TotalList);
HWY_EXPORT(NameOfTarget);

void Multiply(const Tile& tile, ByColumn<const double> weights, std::span<const double> intercepts,
              std::span<double> scores) {
  HWY_DYNAMIC_DISPATCH(MultiplyTile)(tile, weights, intercepts, scores);
}

void AddTransposed(const Tile& tile, std::span<const double> coefficients, ByColumn<double> sums) {
  HWY_DYNAMIC_DISPATCH(AddTile)(tile, false, coefficients, sums);
}

void AddSquares(const Tile& tile, std::span<const double> coefficients, ByColumn<double> sums) {
  HWY_DYNAMIC_DISPATCH(AddTile)(tile, true, coefficients, sums);
}

void AddMoments(const Tile& tile, std::span<const double> coefficients, std::span<double> pairs) {
  HWY_DYNAMIC_DISPATCH(AddTileMoments)(tile, coefficients, pairs);
}

ListTotals Totals(std::span<const double> list, std::span<const double> other) {
  return HWY_DYNAMIC_DISPATCH(TotalList)(list, other);
}

const char* KernelInstructionSet() { return HWY_DYNAMIC_DISPATCH(NameOfTarget)(); }

}  // namespace talweg
#endif
