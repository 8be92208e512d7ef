#include "worker/shards/row_kernels.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "worker/shards/entries.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "worker/shards/row_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace talweg::HWY_NAMESPACE {
namespace {

// Highway's scalar target has no vector of four.
using Quad = float __attribute__((vector_size(16)));
using QuadBits = uint32_t __attribute__((vector_size(16)));

template <class Values>
HWY_INLINE Quad ReadQuad(Values values) {
  Quad quad;
  if constexpr (std::is_same_v<Values, const float*>) {
    std::memcpy(&quad, values, sizeof(quad));
  } else if constexpr (std::is_same_v<Values, const double*>) {
    using Doubles = double __attribute__((vector_size(32)));
    Doubles doubles;
    std::memcpy(&doubles, values, sizeof(doubles));
    quad = __builtin_convertvector(doubles, Quad);
  } else {
    for (int u = 0; u < 4; ++u) quad[u] = static_cast<float>(values[u]);
  }
  return quad;
}

HWY_INLINE Quad ReadColumns(const AscentColumn& first, const AscentColumn& second) {
  using Pair = double __attribute__((vector_size(16)));
  return std::bit_cast<Quad>(Pair{std::bit_cast<double>(first), std::bit_cast<double>(second)});
}

// Asks for a row's entries a little at a time, so that the memory's queue never fills. It takes
// each for four bytes, which most are, and leaves single bytes to the processor.
class Fetcher {
 public:
  explicit Fetcher(const RowPlace& row) {
    VisitEntries(*row.block, [&]<class Columns, class Values>(Columns columns, Values values) {
      if constexpr (std::is_pointer_v<Columns>) columns_ = Bytes(columns + row.start);
      if constexpr (std::is_pointer_v<Values> && sizeof(values[0]) > 1)
        values_ = Bytes(values + row.start);
    });
    if (columns_ == nullptr) columns_ = values_;
    if (values_ == nullptr) values_ = columns_;
  }

  HWY_INLINE void Fetch(size_t entry) const {
    __builtin_prefetch(columns_ + 4 * entry);
    __builtin_prefetch(values_ + 4 * entry);
  }

 private:
  static const char* Bytes(const void* list) { return static_cast<const char*>(list); }

  const char* columns_ = nullptr;
  const char* values_ = nullptr;
};

// Calls visit(e, x) for the values x of the entries e to e + 3, until a row of at least four is
// covered. The last call overlaps those before and has zeros there, which saves a loop whose length
// cannot be foreseen.
template <class Values, class Visit>
HWY_INLINE void ForEachQuad(Values values, size_t size, Visit visit) {
  size_t e = 0;
  for (; e + 4 < size; e += 4) visit(e, ReadQuad(values + e));
  const auto first_new = static_cast<uint32_t>(e + 4 - size);
  visit(size - 4, QuadBits{0, 1, 2, 3} >= first_new ? ReadQuad(values + (size - 4)) : Quad{});
}

template <bool Ahead, class Columns, class Values>
HWY_INLINE RowProbe Probe(Columns columns, Values values, size_t size, const AscentColumn* known,
                          Fetcher later) {
  if (size < 4) {
    RowProbe probe{};
    for (size_t e = 0; e < size; ++e) {
      const AscentColumn column = known[columns[e]];
      const auto x = static_cast<float>(values[e]);
      probe = {probe.score + x * column.weight, probe.reach + x * x * column.step,
               probe.factor + x * column.factor()};
    }
    return probe;
  }
  Quad scores{};
  Quad reaches{};
  Quad factors{};
  ForEachQuad(values, size, [&](size_t e, Quad x) HWY_ATTR {
    later.Fetch(e);
    for (size_t u = 0; Ahead && u < 4; ++u) __builtin_prefetch(known + columns[e + u + kAhead / 2]);
    const Quad low = ReadColumns(known[columns[e]], known[columns[e + 1]]);
    const Quad high = ReadColumns(known[columns[e + 2]], known[columns[e + 3]]);
    const Quad steps = __builtin_shufflevector(low, high, 1, 3, 5, 7);
    scores += x * __builtin_shufflevector(low, high, 0, 2, 4, 6);
    reaches += x * x * steps;
    factors +=
        x * std::bit_cast<Quad>(std::bit_cast<QuadBits>(steps) << AscentColumn::kFactorShift);
  });
  const auto total = [](Quad sums) { return (sums[0] + sums[1]) + (sums[2] + sums[3]); };
  return {total(scores), total(reaches), total(factors)};
}

void ProbeEachRow(std::span<const RowPlace> rows, std::span<const AscentColumn> known,
                  std::span<RowProbe> probes) {
  for (size_t i = 0; i < probes.size(); ++i) {
    const RowPlace row = rows[i];
    const RowPlace& next = rows[std::min(i + probes.size(), rows.size() - 1)];
    const Fetcher later(next);
    VisitEntries(*row.block, [&]<class Columns>(Columns all_columns, auto all_values) {
      const auto columns = all_columns + row.start;
      const auto values = all_values + row.start;
      probes[i] = row.start + row.size < LookAheadLimit<Columns>(*row.block, known.size_bytes())
                      ? Probe<true>(columns, values, row.size, known.data(), later)
                      : Probe<false>(columns, values, row.size, known.data(), later);
    });
    for (size_t e = row.size; e < next.size + 15; e += 16) later.Fetch(e);
  }
}

void StepAlongEachRow(std::span<const RowPlace> rows, std::span<const double> changes,
                      std::span<AscentColumn> known) {
  for (size_t i = 0; i < changes.size(); ++i) {
    if (changes[i] == 0) continue;
    const auto change = static_cast<float>(changes[i]);
    const RowPlace row = rows[i];
    VisitEntries(*row.block, [change, row, all = known.data()](auto all_columns, auto all_values) {
      const auto values = all_values + row.start;
      const auto step = [all, columns = all_columns + row.start](size_t e, float move) {
        AscentColumn& column = all[columns[e]];
        column.weight -= move * column.step;
      };
      if (row.size < 4) {
        for (size_t e = 0; e < row.size; ++e) step(e, change * static_cast<float>(values[e]));
        return;
      }
      ForEachQuad(values, row.size, [=](size_t e, Quad x) HWY_ATTR {
        const Quad moves = change * x;
        for (size_t u = 0; u < 4; ++u) step(e + u, moves[u]);
      });
    });
  }
}

}  // namespace
}  // namespace talweg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace talweg {

HWY_EXPORT(ProbeEachRow);
HWY_EXPORT(StepAlongEachRow);

void ProbeRows(std::span<const RowPlace> rows, std::span<const AscentColumn> columns,
               std::span<RowProbe> probes) {
  HWY_DYNAMIC_DISPATCH(ProbeEachRow)(rows, columns, probes);
}

void StepAlongRows(std::span<const RowPlace> rows, std::span<const double> changes,
                   std::span<AscentColumn> columns) {
  HWY_DYNAMIC_DISPATCH(StepAlongEachRow)(rows, changes, columns);
}

}  // namespace talweg
#endif
