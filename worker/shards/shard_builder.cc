#include "worker/shards/shard_builder.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "common/base/status.h"
#include "common/data/bad_rows.h"
#include "common/link/spans.h"
#include "worker/shards/compaction.h"
#include "worker/shards/labels.h"
#include "worker/shards/number_columns.h"

namespace talweg {
namespace {

const std::vector<uint32_t>& CodesOf(const DraftBlock& draft) {
  return std::get<std::vector<uint32_t>>(draft.block.columns);
}

}  // namespace

ShardBuilder::ShardBuilder(size_t pieces, uint64_t bytes, size_t table_columns, bool may_round)
    : table_columns_(table_columns),
      may_round_(may_round),
      codes_(bytes, 2 * table_columns),
      drafts_(pieces) {}

absl::Status ShardBuilder::Add(size_t piece, const ParsedRows& rows) {
  DraftBlock& draft = drafts_[piece];
  draft.block.piece = piece;
  draft.block.starts = rows.starts;
  ASSIGN_OR_RETURN(draft.block.columns, codes_.Encode(rows));
  draft.rounded = StoreValues(rows.values, may_round_, draft.block);
  draft.block.labels = rows.labels;
  draft.block.weights = rows.weights;
  draft.block.offsets = rows.offsets;
  draft.words = rows.words;
  draft.word_of_row = rows.word_of_row;
  draft.stray_words = rows.stray_words;
  draft.bad_rows = rows.bad_rows;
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
  return absl::OkStatus();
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

std::vector<double> ShardBuilder::SlotWeights() const {
  if (drafts_.empty() || drafts_[0].block.weights.empty()) return {};
  std::vector<double> weights(codes_.slots());
  for (const DraftBlock& draft : drafts_) {
    const Block& block = draft.block;
    const std::vector<uint32_t>& codes = CodesOf(draft);
    for (size_t i = 0; i < block.rows(); ++i) {
      for (size_t e = block.starts[i]; e < block.starts[i + 1]; ++e) {
        weights[codes_.Slot(codes[e])] += block.weights[i];
      }
    }
  }
  return weights;
}

void ShardBuilder::SummariseTable(internal::ShardSummary& summary) const {
  SummariseColumns(drafts_, table_columns_, summary);
  for (int f = 0; f < summary.keys_size() && summary.keys(f) < 2 * table_columns_; ++f) {
    if (summary.keys(f) < table_columns_) continue;
    const auto column = static_cast<int>(summary.keys(f) - table_columns_);
    summary.mutable_columns(column)->set_missing(summary.counts(f));
    if (may_round_) summary.set_rounded(true);  // The mean will be.
  }
}

std::optional<internal::ShardSummary> ShardBuilder::Summarise() {
  internal::ShardSummary summary;
  for (const DraftBlock& draft : drafts_) AddBadRows(draft.bad_rows, *summary.mutable_bad_rows());
  std::erase_if(drafts_, [](const DraftBlock& draft) { return draft.block.rows() == 0; });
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

  *summary.mutable_dictionary() = codes_.Seal(SlotWeights());
  const auto features = static_cast<int>(counts.size() - std::ranges::count(counts, 0));
  summary.mutable_keys()->Reserve(features);
  summary.mutable_counts()->Reserve(features);
  used_slots_.resize(counts.size());
  codes_.ForEachKey([&](uint64_t key, size_t slot) {
    if (counts[slot] == 0) return;
    summary.add_keys(key);
    summary.add_counts(counts[slot]);
    used_slots_[slot] = true;
  });
  SummariseTable(summary);
  SummariseLabels(drafts_, summary);
  return summary;
}

absl::StatusOr<Shard> ShardBuilder::Finish(const internal::Bind& bind) && {
  const std::span keys = View(bind.keys());
  std::vector<uint32_t> column_of_slot(codes_.slots());
  size_t at = 0;
  bool drops = false;
  codes_.ForEachKey([&](uint64_t key, size_t slot) {
    if (!used_slots_[slot]) return;
    while (at < keys.size() && keys[at] < key) ++at;
    const bool bound = at < keys.size() && keys[at] == key;
    column_of_slot[slot] = bound ? bind.columns(static_cast<int>(at)) : kDroppedColumn;
    drops |= !bound;
  });
  if ((drops && table_columns_ == 0) || std::cmp_not_equal(bind.means_size(), table_columns_)) {
    return absl::FailedPreconditionError("the data has changed since the job started");
  }
  RETURN_IF_ERROR(NumberClasses(bind, drafts_));
  std::vector<Block> blocks;
  for (DraftBlock& draft : drafts_) {
    // Values that needed doubles keep them.
    const bool wide = std::holds_alternative<std::vector<double>>(draft.block.values);
    FillMissingNumbers(View(bind.means()), may_round_ && !wide, draft.block);
    for (uint32_t& code : std::get<std::vector<uint32_t>>(draft.block.columns)) {
      code = column_of_slot[codes_.Slot(code)];
    }
    if (drops) DropEntries(draft.block);
    CompactColumns(keys.size(), draft.block);
    blocks.push_back(std::move(draft.block));
  }
  return Shard(std::move(blocks));
}

}  // namespace talweg
