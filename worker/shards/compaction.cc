#include "worker/shards/compaction.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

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

}  // namespace

void DropEntries(Block& block) {
  const auto columns = std::get<SharedList<uint32_t>>(block.columns);
  std::vector<uint32_t> starts(block.rows() + 1);
  uint32_t kept = 0;
  for (size_t i = 0, e = 0; i < block.rows(); ++i) {
    for (; e < block.starts[i + 1]; ++e) kept += columns[e] == kDroppedColumn ? 0 : 1;
    starts[i + 1] = kept;
  }
  block.starts = std::move(starts);
  ForEachList(block, [&]<class T>(BlockList name, SharedList<T>& list) {
    if (name != kColumnList && name != kValueList) return;
    std::vector<T> rest(kept);
    for (size_t e = 0, at = 0; e < columns.size(); ++e) {
      if (columns[e] != kDroppedColumn) rest[at++] = list[e];
    }
    list = std::move(rest);
  });
}

bool StoreValues(std::span<const double> values, bool may_round, Block& block) {
  if (std::ranges::all_of(values, [](double x) { return x == 1; })) {
    block.values = Block::Ones();
    return false;
  }
  std::vector<float> narrow(values.begin(), values.end());
  const bool exact = std::ranges::equal(narrow, values);
  // Past 2^24 even whole numbers, such as timestamps, merge; tiny numbers lose their digits.
  int unfit = 0;
  for (const float x : narrow) unfit |= static_cast<int>(std::abs(x) >= 0x1p24F);
  for (size_t e = 0; e < narrow.size(); ++e) {
    if (std::abs(narrow[e]) < 1e-30F && values[e] != 0) unfit = 1;
  }
  if (exact || (may_round && unfit == 0)) {
    block.values = std::move(narrow);
    return !exact;
  }
  block.values = std::vector<double>(values.begin(), values.end());
  return false;
}

void CompactColumns(size_t width, Block& block) {
  const auto& columns = std::get<SharedList<uint32_t>>(block.columns);
  // Ones take no room, so a dense copy pays only when nearly every cell is there.
  const size_t cells_per_entry = std::holds_alternative<Block::Ones>(block.values) ? 1 : 2;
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

double SumOfSquares(std::span<const double> values) {
  std::array<double, 4> sums{};
  size_t e = 0;
  for (; e + 4 <= values.size(); e += 4) {
    for (size_t u = 0; u < 4; ++u) sums[u] += values[e + u] * values[e + u];
  }
  for (; e < values.size(); ++e) sums[0] += values[e] * values[e];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

}  // namespace talweg
