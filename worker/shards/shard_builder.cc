#include "worker/shards/shard_builder.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "common/base/status.h"
#include "common/base/vectorised.h"
#include "common/data/bad_rows.h"
#include "common/link/spans.h"
#include "worker/shards/compaction.h"
#include "worker/shards/labels.h"
#include "worker/shards/number_columns.h"

namespace talweg {

ShardBuilder::ShardBuilder(const Plan& plan, BlockKeeper& keeper, MemoryBudget& budget,
                           std::stop_token stop)
    : plan_(plan),
      keeper_(keeper),
      budget_(budget),
      stop_(std::move(stop)),
      codes_memory_(budget, MemoryUse::kJob),
      // A small key takes a slot whether it occurs or not, so their range follows the memory too.
      codes_(
          std::in_place,
          std::min(plan.bytes / (plan.table_columns > 0 ? 16 : 4), budget.room() / 64),
          2 * plan.table_columns,
          [this](uint64_t bytes) { return codes_memory_.Resize(bytes, kDictionaryName, stop_); }),
      words_memory_(budget, MemoryUse::kJob),
      notes_(plan.pieces),
      drafts_(plan.pieces),
      row_holder_(budget, [this] { return Spill(); }) {}

absl::Status ShardBuilder::Add(size_t piece, const ParsedRows& rows) {
  PieceNotes& notes = notes_[piece];
  notes.bad_rows = rows.bad_rows;
  if (rows.size() == 0) return absl::OkStatus();
  Block block{.starts = rows.starts,
              .labels = rows.labels,
              .weights = rows.weights,
              .offsets = rows.offsets,
              .word_of_row = rows.word_of_row,
              .piece = static_cast<uint32_t>(piece)};
  const size_t width = CommonWidth<uint64_t>(rows.starts, rows.keys);
  ASSIGN_OR_RETURN(std::vector codes, codes_->Encode(rows, width > 0 ? width : rows.keys.size()));
  block.columns = width > 0 ? repeated_codes_.Repeat(codes, rows.size()) : std::move(codes);
  notes.rounded =
      StoreValues(rows.values, plan_.may_round, block, width > 0 ? Block::kDenseSlack : 0);
  for (const uint32_t column : rows.stray_words) ++notes.stray_words[column];
  notes.negative_labels = std::ranges::min(rows.labels) < 0;
  double greatest = 0;
  double greatest_weighted = 0;
  double all = 0;
  for (size_t i = 0; const double squares : SquaredNorms(block, rows.values)) {
    const double weight = rows.weights.empty() ? 1 : rows.weights[i++];
    greatest = std::max(greatest, squares);
    greatest_weighted = std::max(greatest_weighted, weight * weight * squares);
    all += weight * squares;
  }
  // The margin covers the rounding of the stored values.
  const double margin = notes.rounded ? 1 + 1e-7 : 1;
  notes.greatest_norm = margin * std::sqrt(greatest);
  notes.greatest_weighted_norm = margin * std::sqrt(greatest_weighted);
  notes.squared_norms = all;
  RETURN_IF_ERROR(ChargeWords(rows.words));
  ASSIGN_OR_RETURN(KeptBlock kept, keeper_.Keep(std::move(block)));
  const std::scoped_lock lock(drafts_mutex_);
  drafts_[piece] = {std::move(kept), rows.words};
  return absl::OkStatus();
}

absl::Status ShardBuilder::Spill() {
  const std::scoped_lock lock(drafts_mutex_);
  for (DraftBlock& draft : drafts_) {
    if (draft.kept.rows() > 0) RETURN_IF_ERROR(keeper_.Spill(draft.kept));
  }
  return absl::OkStatus();
}

std::vector<DraftBlock> ShardBuilder::TakeDrafts() {
  const std::scoped_lock lock(drafts_mutex_);
  return std::exchange(drafts_, {});
}

absl::Status ShardBuilder::ChargeWords(const std::vector<std::string>& words) {
  uint64_t bytes = KeptBlock::kOwnBytes;
  for (const std::string& word : words) bytes += 2 * (sizeof(std::string) + word.size());
  const std::scoped_lock lock(words_mutex_);
  return words_memory_.Resize(words_memory_.bytes() + bytes, "the labels that are words", stop_);
}

// Only a column that most rows have can lie far from 0, and its first values in each block tell.
bool ShardBuilder::RoundingBlurs(const std::vector<uint32_t>& counts, size_t rows) const {
  // Many blocks need to give only a few rows each.
  const size_t rows_each = std::clamp<size_t>(256 / (drafts_.size() + 1), 4, 32);
  absl::flat_hash_map<uint32_t, std::pair<float, float>> extremes;
  for (const DraftBlock& draft : drafts_) {
    if (!notes_[draft.kept.facts().piece].rounded) continue;
    const Block block = draft.kept.Open();
    const auto& values = std::get<SharedList<float>>(block.values);
    const auto& codes = CodesOf(block);
    for (size_t e = 0; e < block.starts[std::min(rows_each, block.rows())]; ++e) {
      if (2 * size_t{counts[codes_->slots().Of(codes[e])]} <= rows) continue;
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
  if (drafts_.empty() || drafts_[0].kept.Open().weights.empty()) return {};
  const KeySlots slots = codes_->slots();
  std::vector<double> weights(slots.count);
  for (const DraftBlock& draft : drafts_) {
    const Block block = draft.kept.Open();
    const auto& codes = CodesOf(block);
    for (size_t i = 0; i < block.rows(); ++i) {
      for (size_t e = block.starts[i]; e < block.starts[i + 1]; ++e) {
        weights[slots.Of(codes[e])] += block.weights[i];
      }
    }
  }
  return weights;
}

void ShardBuilder::SummariseTable(internal::ShardSummary& summary) const {
  const size_t columns = plan_.table_columns;
  SummariseColumns(drafts_, columns, summary);
  for (const PieceNotes& notes : notes_) {
    for (const auto& [column, words] : notes.stray_words) {
      internal::ColumnSummary& out = *summary.mutable_columns(static_cast<int>(column));
      out.set_words(out.words() + words);
    }
  }
  for (int f = 0; f < summary.keys_size() && summary.keys(f) < 2 * columns; ++f) {
    if (summary.keys(f) < columns) continue;
    const auto column = static_cast<int>(summary.keys(f) - columns);
    summary.mutable_columns(column)->set_missing(summary.counts(f));
    if (plan_.may_round) summary.set_rounded(true);  // The mean will be.
  }
}

absl::StatusOr<std::optional<LoadedShard>> ShardBuilder::Summarise() {
  const KeySlots slots = codes_->slots();
  LoadedShard shard{.parsed = {.slots = slots,
                               .table_columns = plan_.table_columns,
                               .may_round = plan_.may_round,
                               .label_rule = plan_.label_rule,
                               .memory = std::make_shared<MemoryLease>(budget_, MemoryUse::kJob)}};
  internal::ShardSummary& summary = shard.summary;
  for (const PieceNotes& notes : notes_) {
    AddBadRows(notes.bad_rows, *summary.mutable_bad_rows());
    summary.set_rounded(summary.rounded() || notes.rounded);
    summary.set_greatest_norm(std::max(summary.greatest_norm(), notes.greatest_norm));
    summary.set_greatest_weighted_norm(
        std::max(summary.greatest_weighted_norm(), notes.greatest_weighted_norm));
    summary.set_squared_norms(summary.squared_norms() + notes.squared_norms);
    shard.parsed.negative_labels |= notes.negative_labels;
  }

  MemoryLease tallies(budget_, MemoryUse::kJob);
  const size_t tally_bytes = sizeof(uint32_t) + (plan_.table_columns > 0 ? sizeof(double) : 0);
  RETURN_IF_ERROR(tallies.Resize(slots.count * tally_bytes, kDictionaryName, stop_));
  std::unique_lock lock(drafts_mutex_);
  std::erase_if(drafts_, [](const DraftBlock& draft) { return draft.kept.rows() == 0; });
  std::vector<uint32_t> counts(slots.count);
  for (const DraftBlock& draft : drafts_) {
    if (stop_.stop_requested()) return absl::CancelledError();
    const Block block = draft.kept.Open();
    const std::span<const uint32_t> codes = CodesOf(block);
    if (const size_t width = CommonWidth<uint32_t>(block.starts, codes); width > 0) {
      for (const uint32_t code : codes.first(width)) counts[slots.Of(code)] += block.rows();
    } else {
      slots.ForEachIn(codes, counts, [](size_t /*e*/, uint32_t& count) { ++count; });
    }
    summary.set_rows(summary.rows() + block.rows());
    summary.set_entries(summary.entries() + CodesOf(block).size());
  }
  if (RoundingBlurs(counts, summary.rows())) return std::nullopt;
  lock.unlock();

  const auto features =
      static_cast<int>(counts.size() - Vectorised([&] { return std::ranges::count(counts, 0U); }));
  const size_t large_keys = slots.count - slots.small;
  RETURN_IF_ERROR(shard.parsed.memory->Resize(
      kSummaryBytesPerFeature * features + 12 * large_keys + 3 * codes_->DictionaryBytes(),
      kDictionaryName, stop_));
  lock.lock();
  *summary.mutable_dictionary() = codes_->Seal(SlotWeights());
  const std::span keys = Allocate(summary.mutable_keys(), features + 1);
  const std::span key_counts = Allocate(summary.mutable_counts(), features + 1);
  size_t next = 0;
  // Unused slots write to the next place too, and so need no branch.
  for (size_t slot = 0, small = slots.small; slot < small; ++slot) {
    keys[next] = slot;
    key_counts[next] = counts[slot];
    next += std::min(counts[slot], 1U);
  }
  std::vector<uint32_t> key_slots;
  key_slots.reserve(large_keys);
  codes_->ForEachLargeKey([&](uint64_t key, size_t slot) {
    if (counts[slot] == 0) return;
    keys[next] = key;
    key_counts[next++] = counts[slot];
    key_slots.push_back(slot);
  });
  summary.mutable_keys()->Truncate(features);
  summary.mutable_counts()->Truncate(features);
  SummariseTable(summary);
  SummariseLabels(drafts_, summary);
  shard.parsed.keys =
      std::vector(summary.keys().end() - std::ssize(key_slots), summary.keys().end());
  shard.parsed.key_slots = std::move(key_slots);
  lock.unlock();
  codes_.reset();
  RETURN_IF_ERROR(codes_memory_.Resize(0, kDictionaryName, stop_));
  shard.parsed.memory->Join(std::move(words_memory_));
  return shard;
}

}  // namespace talweg
