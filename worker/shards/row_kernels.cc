#include "worker/shards/row_kernels.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <vector>

#include "common/link/ascent_column.h"
#include "worker/shards/entries.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "worker/shards/row_kernels.cc"
#include <hwy/foreach_target.h>

#include "common/math/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace talweg::HWY_NAMESPACE {
namespace {

using Copy = MovingColumns::Copy;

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

// One output: the vectors run along a row.

HWY_INLINE Quad ReadColumns(const float* known, size_t first, size_t second) {
  using Pair = double __attribute__((vector_size(16)));
  const auto read = [known](size_t column) {
    double both = 0;
    std::memcpy(&both, known + 2 * column, sizeof(both));
    return both;
  };
  return std::bit_cast<Quad>(Pair{read(first), read(second)});
}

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

HWY_INLINE RowProbe AddEntry(RowProbe probe, float x, float step) {
  return {probe.reach + x * x * step, probe.factor + x * FactorOf(step)};
}

template <bool Ahead, class Columns, class Values>
HWY_INLINE RowProbe ProbeOne(Columns columns, Values values, size_t size, const float* known,
                             Fetcher later, double& score) {
  if (size < 4) {
    RowProbe probe{};
    for (size_t e = 0; e < size; ++e) {
      const float* column = known + 2 * size_t{columns[e]};
      score += values[e] * double{column[0]};
      probe = AddEntry(probe, static_cast<float>(values[e]), column[1]);
    }
    return probe;
  }
  Quad scores{};
  Quad reaches{};
  Quad factors{};
  ForEachQuad(values, size, [&](size_t e, Quad x) HWY_ATTR {
    later.Fetch(e);
    for (size_t u = 0; Ahead && u < 4; ++u) {
      __builtin_prefetch(known + 2 * size_t{columns[e + u + kAhead / 2]});
    }
    const Quad low = ReadColumns(known, columns[e], columns[e + 1]);
    const Quad high = ReadColumns(known, columns[e + 2], columns[e + 3]);
    const Quad steps = __builtin_shufflevector(low, high, 1, 3, 5, 7);
    scores += x * __builtin_shufflevector(low, high, 0, 2, 4, 6);
    reaches += x * x * steps;
    factors += x * std::bit_cast<Quad>(std::bit_cast<QuadBits>(steps) << kFactorShift);
  });
  const auto total = [](Quad sums) { return (sums[0] + sums[1]) + (sums[2] + sums[3]); };
  score += total(scores);
  return {total(reaches), total(factors)};
}

template <class Columns, class Values>
HWY_INLINE void StepOne(Columns columns, Values values, size_t size, float change, float* known) {
  const auto step = [=](size_t e, float move) {
    float* column = known + 2 * size_t{columns[e]};
    column[0] -= move * column[1];
  };
  if (size < 4) {
    for (size_t e = 0; e < size; ++e) step(e, change * static_cast<float>(values[e]));
    return;
  }
  ForEachQuad(values, size, [=](size_t e, Quad x) HWY_ATTR {
    const Quad moves = change * x;
    for (size_t u = 0; u < 4; ++u) step(e + u, moves[u]);
  });
}

// Several outputs: the vectors run along them. The last runs over into the step and later columns,
// which it leaves as they are.

constexpr hn::ScalableTag<float> kWeights;
constexpr size_t kWeightLanes = hn::MaxLanes(kWeights);

template <class Columns, class Values>
HWY_INLINE RowProbe ProbeSeveral(Columns columns, Values values, size_t size, Copy known,
                                 Fetcher later, size_t ahead, std::span<double> scores) {
  const size_t outputs = known.outputs;
  RowProbe probe{};
  for (size_t first = 0; first < outputs; first += kWeightLanes) {
    const bool last = first + kWeightLanes >= outputs;
    const float* wanted = known.numbers + (last ? 0 : first + kWeightLanes);
    auto sum = Zero(kWeights);
    auto other_sum = Zero(kWeights);  // Or else each term would wait for the last.
    for (size_t e = 0; e < size; ++e) {
      const float* column = known.numbers + columns[e] * known.stride;
      const auto x = static_cast<float>(values[e]);
      __builtin_prefetch(wanted + columns[last ? e + ahead : e] * known.stride);
      if (last) {
        later.Fetch(e);
        probe = AddEntry(probe, x, column[outputs]);
      }
      sum = MulAdd(Set(kWeights, x), LoadU(kWeights, column + first), sum);
      std::swap(sum, other_sum);
    }
    std::array<float, kWeightLanes> sums;  // NOLINT(*-member-init)
    StoreU(sum + other_sum, kWeights, sums.data());
    for (size_t u = 0; u < kWeightLanes && first + u < outputs; u += kLanes) {
      Write(Read(scores, first + u) + Read(&sums[u]), scores, first + u);
    }
  }
  return probe;
}

template <class Columns, class Values>
HWY_INLINE void StepSeveral(Columns columns, Values values, size_t size,
                            std::span<const double> changes, Copy known) {
  const size_t outputs = known.outputs;
  for (size_t first = 0; first < outputs; first += kWeightLanes) {
    std::array<float, kWeightLanes> narrow{};
    for (size_t u = 0; u < kWeightLanes && first + u < outputs; u += kLanes) {
      Write(Read(changes, first + u), &narrow[u]);
    }
    const auto change = LoadU(kWeights, narrow.data());
    const auto changed = change != Zero(kWeights);
    if (AllFalse(kWeights, changed)) continue;
    for (size_t e = 0; e < size; ++e) {
      float* column = known.numbers + columns[e] * known.stride;
      const auto ease = Set(kWeights, static_cast<float>(values[e]) * column[outputs]);
      const auto weights = LoadU(kWeights, column + first);
      StoreU(IfThenElse(changed, NegMulAdd(ease, change, weights), weights), kWeights,
             column + first);
    }
  }
}

// What lies between two columns of the copy is never used.
void CopyEachColumn(std::span<const float> given, Copy copy) {
  const size_t width = AscentColumnSize(copy.outputs);
  float* to = copy.numbers;
  for (; width < copy.stride && given.size() >= width + kWeightLanes; to += copy.stride) {
    for (size_t k = 0; k < width; k += kWeightLanes) {
      StoreU(LoadU(kWeights, &given[k]), kWeights, to + k);
    }
    given = given.subspan(width);
  }
  for (const size_t run = width < copy.stride ? width : given.size(); !given.empty();
       to += copy.stride) {
    std::ranges::copy(given.first(run), to);
    given = given.subspan(run);
  }
}

void ProbeEachRow(std::span<const RowPlace> rows, Copy known, std::span<RowProbe> probes,
                  std::span<double> scores) {
  const size_t outputs = known.outputs;
  for (size_t i = 0; i < probes.size(); ++i) {
    const RowPlace row = rows[i];
    const RowPlace& next = rows[std::min(i + probes.size(), rows.size() - 1)];
    const Fetcher later(next);
    VisitEntries(*row.block, [&]<class Columns>(Columns all_columns, auto all_values) {
      const auto columns = all_columns + row.start;
      const auto values = all_values + row.start;
      const bool ahead = row.start + row.size < LookAheadLimit<Columns>(*row.block, known.bytes);
      probes[i] =
          outputs > 1 ? ProbeSeveral(columns, values, row.size, known, later,
                                     ahead ? kAhead / 8 : 0, scores.subspan(i * outputs, outputs))
          : ahead     ? ProbeOne<true>(columns, values, row.size, known.numbers, later, scores[i])
                      : ProbeOne<false>(columns, values, row.size, known.numbers, later, scores[i]);
    });
    for (size_t e = row.size; e < next.size + 15; e += 16) later.Fetch(e);
  }
}

void StepAlongEachRow(std::span<const RowPlace> rows, std::span<const double> changes, Copy known) {
  const size_t outputs = known.outputs;
  for (size_t i = 0; i * outputs < changes.size(); ++i) {
    if (outputs == 1 && changes[i] == 0) continue;
    const RowPlace row = rows[i];
    VisitEntries(*row.block, [&](auto all_columns, auto all_values) {
      const auto columns = all_columns + row.start;
      const auto values = all_values + row.start;
      outputs > 1
          ? StepSeveral(columns, values, row.size, changes.subspan(i * outputs, outputs), known)
          : StepOne(columns, values, row.size, static_cast<float>(changes[i]), known.numbers);
    });
  }
}

// A column's moves reach no later column of the copy. On a network, a column that no shard of
// this worker has comes without a step.
void WriteEachMove(std::span<const float> given, Copy copy, std::span<double> moves) {
  const auto [known, bytes, outputs, stride] = copy;
  const size_t width = AscentColumnSize(outputs);
  constexpr float kLeastStep = std::numeric_limits<float>::min();
  size_t j = 0;
#if HWY_TARGET != HWY_SCALAR
  for (; outputs == 1 && j + kLanes <= moves.size(); j += kLanes) {
    const auto before = LoadU(kWeights, &given[2 * j]);
    const auto moved = before - LoadU(kWeights, known + 2 * j);
    const auto steps = Max(ConcatOdd(kWeights, before, before), Set(kWeights, kLeastStep));
    const auto quotients = ConcatEven(kWeights, moved, moved) / steps;
    Write(PromoteTo(kDoubles, LowerHalf(quotients)), &moves[j]);
  }
#endif
  std::vector<float> moved(outputs + kWeightLanes);
  for (; j * outputs < moves.size(); ++j) {
    const float* before = &given[j * width];
    const float* after = known + j * stride;
    if (HWY_LIKELY((j + 1) * width + kWeightLanes <= given.size())) {
      for (size_t k = 0; k < outputs; k += kWeightLanes) {
        StoreU(LoadU(kWeights, before + k) - LoadU(kWeights, after + k), kWeights, &moved[k]);
      }
    } else {
      std::memcpy(moved.data(), after, outputs * sizeof(float));
      for (size_t k = 0; k < outputs; ++k) moved[k] = before[k] - moved[k];
    }
    const Vec inverse = All(1 / std::max(before[outputs], kLeastStep));
    for (size_t k = 0; k < outputs; k += kLanes) {
      Write(Read(&moved[k]) * inverse, moves.subspan(j * outputs, outputs), k);
    }
  }
}

}  // namespace
}  // namespace talweg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace talweg {

HWY_EXPORT(CopyEachColumn);
HWY_EXPORT(ProbeEachRow);
HWY_EXPORT(StepAlongEachRow);
HWY_EXPORT(WriteEachMove);

MovingColumns::MovingColumns(std::span<const float> given, size_t outputs, std::span<double> moves)
    : given_(given), moves_(moves) {
  constexpr size_t kLine = 64;
  const size_t width = AscentColumnSize(outputs);
  const size_t features = given.size() / width;
  // Columns straddle no more cache lines than they must. It is at most twice the outputs.
  const size_t stride = std::min(std::bit_ceil(width), (width + 15) / 16 * 16);
  const size_t bytes = features * stride * sizeof(float);
  char* first = reinterpret_cast<char*>(std::to_address(moves.end())) - bytes;
  first += -reinterpret_cast<uintptr_t>(first) % kLine;
  copy_ = {reinterpret_cast<float*>(first), bytes, outputs, stride};
  HWY_DYNAMIC_DISPATCH(CopyEachColumn)(given, copy_);
}

void MovingColumns::Probe(std::span<const RowPlace> rows, std::span<RowProbe> probes,
                          std::span<double> scores) const {
  HWY_DYNAMIC_DISPATCH(ProbeEachRow)(rows, copy_, probes, scores);
}

void MovingColumns::Step(std::span<const RowPlace> rows, std::span<const double> changes) {
  HWY_DYNAMIC_DISPATCH(StepAlongEachRow)(rows, changes, copy_);
}

void MovingColumns::WriteMoves() && { HWY_DYNAMIC_DISPATCH(WriteEachMove)(given_, copy_, moves_); }

}  // namespace talweg
#endif
