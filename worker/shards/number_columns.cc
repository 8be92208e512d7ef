#include "worker/shards/number_columns.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "common/base/vectorised.h"
#include "worker/shards/compaction.h"
#include "worker/shards/entries.h"

namespace talweg {
namespace {

struct Tally {
  void Add(double x, double weight, const DraftBlock* block) {
    sum += weight * x;
    fractional |= std::abs(x) < 0x1p52 && x != static_cast<double>(static_cast<int64_t>(x));
    unordered |= block == last_block && x <= last;
    greatest = std::max(greatest, x);
    last = x;
    last_block = block;
  }

  double sum = 0;
  double greatest = 0;
  double last = 0;
  const DraftBlock* last_block = nullptr;
  bool fractional = false;
  bool unordered = false;
};

bool SaysMissing(size_t code, size_t columns) { return code >= columns && code < 2 * columns; }

// Without an early exit, so that it is vectorised.
bool HasCodeIn(std::span<const uint32_t> codes, uint32_t begin, uint32_t end) {
  return Vectorised([=] {
    uint32_t least = UINT32_MAX;
    for (const uint32_t code : codes) least = std::min(least, code - begin);
    return least < end - begin;
  });
}

}  // namespace

void SummariseColumns(std::span<const DraftBlock> drafts, size_t columns,
                      internal::ShardSummary& summary) {
  if (columns == 0) return;
  // The second half is for the keys that say that a number is missing.
  std::vector<Tally> tallies(2 * columns);
  for (size_t c = 0; c < columns; ++c) summary.add_columns();
  for (const DraftBlock& draft : drafts) {
    const Block block = draft.kept.Open();
    const std::span<const uint32_t> codes = CodesOf(block);
    if (!HasCodeIn(codes, 0, 2 * columns)) continue;
    const auto tally_block = [&](const auto& values) {
      for (size_t i = 0; i < block.rows(); ++i) {
        const double weight = block.weight(i);
        for (size_t e = block.starts[i]; e < block.starts[i + 1]; ++e) {
          if (codes[e] < 2 * columns) tallies[codes[e]].Add(Begin(values)[e], weight, &draft);
        }
      }
    };
    std::visit(tally_block, block.values);
  }
  for (size_t c = 0; c < columns; ++c) {
    internal::ColumnSummary& out = *summary.mutable_columns(static_cast<int>(c));
    out.set_sum(tallies[c].sum);
    out.set_greatest(tallies[c].greatest);
    out.set_fractional(tallies[c].fractional);
    out.set_unordered(tallies[c].unordered);
    out.set_missing_weight(tallies[columns + c].sum);
  }
}

void FillMissingNumbers(std::span<const double> means, bool may_round, Block& block) {
  const std::span<const uint32_t> codes = CodesOf(block);
  if (means.empty() || !HasCodeIn(codes, means.size(), 2 * means.size())) return;
  std::vector<double> filled(codes.size());
  std::visit(
      [&](const auto& values) {
        for (size_t e = 0; e < codes.size(); ++e) filled[e] = Begin(values)[e];
      },
      block.values);
  for (size_t e = 1; e < codes.size(); ++e) {
    if (SaysMissing(codes[e], means.size())) filled[e - 1] = means[codes[e] - means.size()];
  }
  StoreValues(filled, may_round, block);
}

}  // namespace talweg
