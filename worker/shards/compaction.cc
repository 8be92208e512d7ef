#include "worker/shards/compaction.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "common/base/chunks.h"
#include "common/base/vectorised.h"
#include "worker/shards/entries.h"

namespace talweg {
namespace {

template <class Values>
auto Spread(const Block& block, Values values, size_t width) {
  using Value = std::conditional_t<std::is_same_v<Values, const double*>, double, float>;
  const auto& columns = std::get<SharedList<uint32_t>>(block.columns);
  std::vector<Value> dense(block.rows() * width + Block::kDenseSlack);
  for (size_t i = 0; i < block.rows(); ++i) {
    for (size_t e = block.starts[i]; e < block.starts[i + 1]; ++e) {
      dense[i * width + columns[e]] = values[e];
    }
  }
  return dense;
}

template <class Value>
std::vector<Value> WithSlack(std::span<const double> values, size_t slack) {
  std::vector<Value> list;
  list.reserve(values.size() + slack);
  Vectorised([&] { list.assign(values.begin(), values.end()); });
  list.resize(values.size() + slack);
  return list;
}

// What a byte would keep of each value.
struct AsBytes {
  double operator[](size_t e) const {
    return static_cast<int32_t>(std::min(std::max(values[e], 0.0), 255.0));
  }

  const double* values;
};

// In runs without a branch, which the compiler turns into vectors.
template <class Values>
bool AreEqual(Values narrow, std::span<const double> values) {
  constexpr size_t kRun = 256;
  return Vectorised([=] {
    uint64_t differences = 0;
    for (size_t begin = 0; begin < values.size() && differences == 0; begin += kRun) {
      for (size_t e = begin; e < std::min(begin + kRun, values.size()); ++e) {
        differences |=
            std::bit_cast<uint64_t>(double{narrow[e]}) ^ std::bit_cast<uint64_t>(values[e]);
      }
    }
    return differences == 0;
  });
}

// Past 2^24 even whole numbers, such as timestamps, merge; tiny numbers lose their digits.
bool MayStandFor(std::span<const float> narrow, std::span<const double> values) {
  constexpr float kTiny = 1e-30F;
  const auto [large, tiny] = Vectorised([=] {
    std::pair<int, int> any;
    for (const float x : narrow.first(values.size())) {
      any.first |= static_cast<int>(std::abs(x) >= 0x1p24F);
      any.second |= static_cast<int>(std::abs(x) < kTiny);
    }
    return any;
  });
  for (size_t e = 0; tiny != 0 && e < values.size(); ++e) {
    if (std::abs(narrow[e]) < kTiny && values[e] != 0) return false;
  }
  return large == 0;
}

template <class Numbering>
void Renumber(Numbering number_of, Block& block) {
  std::vector<uint32_t> starts(block.rows() + 1);
  std::vector<uint32_t> kept_columns(block.starts.back());
  decltype(block.values) kept_values;
  VisitEntries(block, [&]<class Values>(auto columns, Values values) {
    constexpr bool kStored = std::is_pointer_v<Values>;
    std::vector<std::decay_t<decltype(values[0])>> rest(kStored ? kept_columns.size() : 0);
    size_t kept = 0;
    for (size_t i = 0; i < block.rows(); ++i) {
      const size_t start = block.starts[i];
      for (size_t e = 0, size = block.starts[i + 1] - start; e < size; ++e) {
        const uint32_t number = kept_columns[kept] = number_of((columns + start)[e]);
        if constexpr (kStored) rest[kept] = values[start + e];
        kept += number == kDroppedColumn ? 0 : 1;
      }
      starts[i + 1] = kept;
    }
    if constexpr (kStored) kept_values = std::vector(rest.begin(), rest.begin() + kept);
  });
  kept_columns.resize(starts.back());
  block.columns = std::vector(kept_columns);  // A copy has no room to spare.
  block.values = std::move(kept_values);
  block.starts = std::move(starts);
}

}  // namespace

void RemoveDroppedEntries(Block& block) {
  Renumber([](uint32_t column) { return column; }, block);
}

void RenumberColumns(std::span<const uint32_t> numbers, Block& block) {
  Renumber([numbers](uint32_t column) { return numbers[column]; }, block);
}

bool StoreValues(std::span<const double> values, bool may_round, Block& block, size_t slack) {
  if (AreEqual(UnitValues(), values)) {
    block.values = Block::Ones();
    return false;
  }
  if (slack == 0 && AreEqual(AsBytes{values.data()}, values)) {
    block.values = WithSlack<uint8_t>(values, 0);
    return false;
  }
  std::vector<float> narrow = WithSlack<float>(values, slack);
  const bool exact = AreEqual(narrow.data(), values);
  if (exact || (may_round && MayStandFor(narrow, values))) {
    block.values = std::move(narrow);
    return !exact;
  }
  block.values = WithSlack<double>(values, slack);
  return false;
}

bool HasSlack(const Block& block) {
  const auto has_slack = [&]<class List>(const List& values) {
    if constexpr (std::is_empty_v<List>) {
      return false;
    } else {
      return values.size() == block.starts.back() + Block::kDenseSlack;
    }
  };
  return std::visit(has_slack, block.values);
}

void CompactColumns(size_t width, Block& block) {
  const auto& columns = std::get<SharedList<uint32_t>>(block.columns);
  // A dense copy is the faster from a sixth of the cells on, so the limit is that of the memory.
  // Ones take no room, and are made dense only when every cell is there.
  const double cells_per_entry = std::holds_alternative<Block::Ones>(block.values) ? 1 : 2.5;
  if (width > 0 && block.rows() * width <= cells_per_entry * columns.size()) {
    block.values = std::visit(
        [&](const auto& values) {
          return decltype(block.values)(Spread(block, Begin(values), width));
        },
        block.values);
    block.columns = Block::AllColumns();
    std::vector<uint32_t> starts(block.rows() + 1);
    for (size_t i = 0; i < starts.size(); ++i) starts[i] = i * width;
    block.starts = std::move(starts);
  } else if (width <= std::numeric_limits<uint16_t>::max()) {
    block.columns = std::vector<uint16_t>(columns.begin(), columns.end());
  }
}

std::vector<double> SquaredNorms(const Block& block, std::span<const double> values) {
  const std::span<const uint32_t> starts = block.starts;
  std::vector<double> norms(block.rows());
  if (std::holds_alternative<Block::Ones>(block.values)) {
    for (size_t i = 0; i < norms.size(); ++i) norms[i] = starts[i + 1] - starts[i];
    return norms;
  }
  Vectorised([=, out = norms.data()] {
    for (size_t i = 0; i + 1 < starts.size(); ++i) {
      out[i] = SumOver({starts[i], starts[i + 1]}, [=](size_t e) { return values[e] * values[e]; });
    }
  });
  return norms;
}

}  // namespace talweg
