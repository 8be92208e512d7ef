#include "worker/shards/shard_builder.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "common/base/status.h"
#include "common/link/spans.h"
#include "worker/shards/compaction.h"
#include "worker/shards/labels.h"

namespace talweg {
namespace {

const std::vector<uint32_t>& CodesOf(const DraftBlock& draft) {
  return std::get<std::vector<uint32_t>>(draft.block.columns);
}

}  // namespace

ShardBuilder::ShardBuilder(size_t pieces, uint64_t bytes, bool may_round)
    : may_round_(may_round), codes_(bytes), drafts_(pieces) {}

void ShardBuilder::Add(size_t piece, ParsedRows& rows) {
  DropWeightlessRows(rows);
  DraftBlock& draft = drafts_[piece];
  draft.block.piece = piece;
  draft.block.starts = rows.starts;
  draft.block.columns = codes_.Encode(rows.keys);
  draft.rounded = StoreValues(rows.values, may_round_, draft.block);
  draft.block.labels = rows.labels;
  draft.block.weights = rows.weights;
  draft.block.offsets = rows.offsets;
  draft.words = rows.words;
  draft.word_of_row = rows.word_of_row;
  for (size_t i = 0; i < rows.size(); ++i) {
    const double squares = SumOfSquares(
        std::span(rows.values).subspan(rows.starts[i], rows.starts[i + 1] - rows.starts[i]));
    const double weight = rows.weights.empty() ? 1 : rows.weights[i];
    draft.greatest_norm = std::max(draft.greatest_norm, squares);
    draft.greatest_weighted_norm =
        std::max(draft.greatest_weighted_norm, weight * weight * squares);
    draft.squared_norms += weight * squares;
  }
  // The margin covers the rounding of the stored values.
  const double margin = draft.rounded ? 1 + 1e-7 : 1;
  draft.greatest_norm = margin * std::sqrt(draft.greatest_norm);
  draft.greatest_weighted_norm = margin * std::sqrt(draft.greatest_weighted_norm);
}

// Only a column that most rows have can lie far from 0, and its first values in each block tell.
bool ShardBuilder::RoundingBlurs(const std::vector<uint32_t>& counts, size_t rows) const {
  constexpr size_t kRowsOfEachBlock = 32;
  absl::flat_hash_map<uint32_t, std::pair<float, float>> extremes;
  for (const DraftBlock& draft : drafts_) {
    if (!draft.rounded) continue;
    const auto& values = std::get<std::vector<float>>(draft.block.values);
    const auto& codes = CodesOf(draft);
    for (size_t e = 0; e < draft.block.starts[std::min(kRowsOfEachBlock, draft.block.rows())];
         ++e) {
      if (2 * size_t{counts[codes_.Slot(codes[e])]} <= rows) continue;
      auto& [least, greatest] = extremes.try_emplace(codes[e], values[e], values[e]).first->second;
      least = std::min(least, values[e]);
      greatest = std::max(greatest, values[e]);
    }
  }
  return std::ranges::any_of(extremes, [](const auto& column) {
    const auto [least, greatest] = column.second;
    const bool bias = least == 1 && greatest == 1;
    return !bias && least != 0 && greatest - least <= 1e-3 * std::abs(greatest);
  });
}

std::optional<internal::ShardSummary> ShardBuilder::Summarise() {
  std::erase_if(drafts_, [](const DraftBlock& draft) { return draft.block.rows() == 0; });
  internal::ShardSummary summary;
  std::vector<uint32_t> counts(codes_.slots());
  for (const DraftBlock& draft : drafts_) {
    for (const uint32_t code : CodesOf(draft)) ++counts[codes_.Slot(code)];
    summary.set_rows(summary.rows() + draft.block.rows());
    summary.set_entries(summary.entries() + CodesOf(draft).size());
    summary.set_rounded(summary.rounded() || draft.rounded);
    summary.set_greatest_norm(std::max(summary.greatest_norm(), draft.greatest_norm));
    summary.set_greatest_weighted_norm(
        std::max(summary.greatest_weighted_norm(), draft.greatest_weighted_norm));
    summary.set_squared_norms(summary.squared_norms() + draft.squared_norms);
  }
  if (RoundingBlurs(counts, summary.rows())) return std::nullopt;

  const std::vector features = codes_.Sorted([&](size_t slot) { return counts[slot] > 0; });
  const std::span keys = Allocate(summary.mutable_keys(), features.size());
  const std::span rows_with_key = Allocate(summary.mutable_counts(), features.size());
  used_slots_.resize(counts.size());
  for (size_t f = 0; f < features.size(); ++f) {
    keys[f] = features[f].key;
    rows_with_key[f] = counts[features[f].slot];
    used_slots_[features[f].slot] = true;
  }
  SummariseLabels(drafts_, summary);
  return summary;
}

absl::StatusOr<Shard> ShardBuilder::Finish(const internal::Bind& bind) && {
  const std::span keys = View(bind.keys());
  std::vector<uint32_t> column_of_slot(codes_.slots());
  size_t at = 0;
  for (const auto [key, slot] : codes_.Sorted([&](size_t slot) { return used_slots_[slot]; })) {
    while (at < keys.size() && keys[at] < key) ++at;
    if (at == keys.size() || keys[at] != key) {
      return absl::FailedPreconditionError("the data has changed since the job started");
    }
    column_of_slot[slot] = bind.columns(static_cast<int>(at));
  }
  RETURN_IF_ERROR(NumberClasses(bind, drafts_));
  std::vector<Block> blocks;
  for (DraftBlock& draft : drafts_) {
    for (uint32_t& code : std::get<std::vector<uint32_t>>(draft.block.columns)) {
      code = column_of_slot[codes_.Slot(code)];
    }
    CompactColumns(keys.size(), draft.block);
    blocks.push_back(std::move(draft.block));
  }
  return Shard(std::move(blocks));
}

}  // namespace talweg
