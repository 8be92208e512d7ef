#include "server/loading/load_data.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>
#include <utility>

#include "common/base/status.h"
#include "common/data/bad_rows.h"
#include "common/job/spec.h"
#include "common/link/merge_features.h"
#include "common/link/spans.h"
#include "server/loading/settle_columns.h"

namespace talweg {
namespace {

using Summary = internal::ShardSummary;

void AddColumn(const internal::ColumnSummary& from, internal::ColumnSummary& to) {
  to.set_missing(to.missing() + from.missing());
  to.set_missing_weight(to.missing_weight() + from.missing_weight());
  to.set_words(to.words() + from.words());
  to.set_sum(to.sum() + from.sum());
  to.set_fractional(to.fractional() || from.fractional());
  to.set_unordered(to.unordered() || from.unordered());
  to.set_greatest(std::max(to.greatest(), from.greatest()));
}

// Frequent features come first: their weights then share cache lines, and form the leading block
// of the Hessian. It is a counting sort but for the few features with large counts.
void NumberByFrequency(std::span<const uint32_t> counts, DataSet& data) {
  constexpr uint32_t kLarge = 4096;
  std::vector<uint32_t> large;
  std::vector<uint32_t> next(kLarge);
  for (uint32_t f = 0; f < counts.size(); ++f) {
    if (counts[f] >= kLarge) {
      large.push_back(f);
    } else {
      ++next[counts[f]];
    }
  }
  std::ranges::sort(large, {}, [&](uint32_t f) { return std::pair(-int64_t{counts[f]}, f); });
  std::exclusive_scan(next.rbegin(), next.rend(), next.rbegin(), large.size());
  data.columns.resize(counts.size());
  data.column_rows.resize(counts.size());
  for (uint32_t rank = 0; rank < large.size(); ++rank) data.columns[large[rank]] = rank;
  for (uint32_t f = 0; f < counts.size(); ++f) {
    if (counts[f] < kLarge) data.columns[f] = next[counts[f]]++;
    data.column_rows[data.columns[f]] = counts[f];
  }
}

// What the shards found in one reading of the files.
struct Reading {
  DataSet data;      // Without its features.
  Summary features;  // Only keys and counts.
  std::vector<internal::Dictionary> dictionaries;
};

absl::StatusOr<Reading> Read(internal::Load load, FileAccess& files, Rounds& rounds,
                             ThreadPool& pool) {
  ASSIGN_OR_RETURN(const auto pieces, files.Cut(load.layout(), load.shards()));
  load.mutable_pieces()->Add(pieces.begin(), pieces.end());
  Reading reading;
  // A table's columns are features even if they hold nothing but zeros.
  const int columns = load.layout().encoding().columns_size();
  for (int key = 0; key < columns; ++key) {
    reading.features.add_keys(key);
    reading.features.add_counts(0);
  }
  internal::Task task;
  *task.mutable_load() = std::move(load);
  ASSIGN_OR_RETURN(RoundResult result, rounds.Run(std::move(task)));

  DataSet& data = reading.data;
  for (internal::ShardOutput& output : result.outputs) {
    Summary& summary = *output.mutable_summary();
    data.shard_rows.push_back(summary.rows());
    AddTotals(summary, data.totals);
    for (int i = 0; i < summary.labels_size() && data.labels.size() <= kMaxClasses; ++i) {
      data.labels[FromProto(summary.labels(i))] += summary.label_weights(i);
    }
    reading.dictionaries.push_back(std::move(*summary.mutable_dictionary()));
  }
  const auto summary = [&](size_t shard) { return result.outputs[shard].mutable_summary(); };
  for (size_t step = 1; step < result.outputs.size(); step *= 2) {
    pool.ParallelFor((result.outputs.size() + step - 1) / (2 * step), [&](size_t pair) {
      MergeFeatures(*summary(2 * pair * step + step), *summary(2 * pair * step));
    });
  }
  MergeFeatures(*summary(0), reading.features);
  return reading;
}

// Unless the user has asked for classes, a few words among numbers are faults.
bool HasStrayLabels(const internal::Load& load, const Summary& totals) {
  return load.loss() == v1::Loss::KIND_UNSPECIFIED && totals.word_labels() > 0 &&
         2 * totals.word_labels() < totals.rows();
}

// Nothing if `load` had to be corrected, and is to be tried again.
absl::StatusOr<std::optional<DataSet>> TryLoad(internal::Load& load, FileAccess& files,
                                               Rounds& rounds, ThreadPool& pool) {
  ASSIGN_OR_RETURN(Reading reading, Read(load, files, rounds, pool));
  DataSet& data = reading.data;
  internal::DataLayout& layout = *load.mutable_layout();
  RETURN_IF_ERROR(files.Blame(data.totals.bad_rows(), layout, data.notices));
  if (data.totals.rows() == 0) return std::move(data);
  if (HasStrayLabels(load, data.totals)) {
    load.set_loss(v1::Loss::SQUARED);  // To have the readers find them.
    return std::nullopt;
  }
  const std::span keys = View(reading.features.keys());
  if (keys.size() > kMaxWeights) {
    return BadInput("the data has {} features; the limit is {}", keys.size(), kMaxWeights);
  }
  const v1::Encoding& encoding = layout.encoding();
  if (encoding.columns().empty()) {
    data.keys.assign(keys.begin(), keys.end());
    NumberByFrequency(View(reading.features.counts()), data);
    return std::move(data);
  }
  ASSIGN_OR_RETURN(const std::vector entries,
                   MergeDictionaries(reading.dictionaries, reading.features,
                                     encoding.columns_size() + encoding.crosses_size()));
  ASSIGN_OR_RETURN(const bool read_again, SettleTypes(data.totals, keys, entries, layout));
  if (read_again) return std::nullopt;
  data.notices.insert(data.notices.end(), layout.notices().begin(), layout.notices().end());
  ASSIGN_OR_RETURN(const std::vector counts, ChooseFeatures(layout, keys, entries, data));
  NumberByFrequency(counts, data);
  return std::move(data);
}

}  // namespace

void AddTotals(const Summary& from, Summary& to) {
  AddBadRows(from.bad_rows(), *to.mutable_bad_rows());
  if (from.rows() == 0) return;
  for (int c = 0; c < from.columns_size(); ++c) {
    AddColumn(from.columns(c), c < to.columns_size() ? *to.mutable_columns(c) : *to.add_columns());
  }
  to.set_word_labels(to.word_labels() + from.word_labels());
  // Chan's formula for the spread of two groups.
  const double share = from.weight() / (to.weight() + from.weight());
  const double step = from.target_mean() - to.target_mean();
  to.set_target_spread(to.target_spread() + from.target_spread() +
                       step * step * to.weight() * share);
  to.set_target_mean(to.target_mean() + step * share);
  const double label_step =
      to.rows() == 0 ? 0 : from.label_sum() / from.weight() - to.label_sum() / to.weight();
  to.set_label_spread(to.label_spread() + from.label_spread() +
                      label_step * label_step * to.weight() * share);
  to.set_least_weight(to.rows() == 0 ? from.least_weight()
                                     : std::min(to.least_weight(), from.least_weight()));
  to.set_rows(to.rows() + from.rows());
  to.set_entries(to.entries() + from.entries());
  to.set_rounded(to.rounded() || from.rounded());
  to.set_fractional_labels(to.fractional_labels() || from.fractional_labels());
  to.set_weight(to.weight() + from.weight());
  to.set_label_sum(to.label_sum() + from.label_sum());
  to.set_exposure(to.exposure() + from.exposure());
  to.set_squared_norms(to.squared_norms() + from.squared_norms());
  to.set_greatest_weight(std::max(to.greatest_weight(), from.greatest_weight()));
  to.set_greatest_target(std::max(to.greatest_target(), from.greatest_target()));
  to.set_greatest_offset(std::max(to.greatest_offset(), from.greatest_offset()));
  to.set_greatest_norm(std::max(to.greatest_norm(), from.greatest_norm()));
  to.set_greatest_weighted_norm(
      std::max(to.greatest_weighted_norm(), from.greatest_weighted_norm()));
}

uint64_t TotalBytes(const internal::DataLayout& layout) {
  uint64_t bytes = 0;
  for (const internal::FileLayout& file : layout.files()) bytes += file.size();
  return bytes;
}

// Each shard costs a vector of the model's size in every round, so few are best until the data
// calls for many machines.
uint32_t DefaultShards(uint64_t bytes) {
  constexpr uint64_t kMiB = 1 << 20;
  if (bytes < kMiB / 16) return 1;

  return std::clamp<uint64_t>(std::bit_ceil(bytes / (128 * kMiB) + 1), 4, kMaxShards);
}

// Pieces fit a core's cache. Small files still get several for each shard, all of one size.
uint64_t PieceBytes(uint64_t bytes, uint32_t shards) {
  constexpr uint64_t kLargest = 1 << 20;
  // A worker fetches each piece with a call of its own, so tiny pieces must be few. They let a
  // handful of rows spread over the shards.
  const uint64_t least = std::min<uint64_t>(64, bytes / 256);
  const uint64_t for_each_shard = std::max<uint64_t>(8, bytes / shards / kLargest + 1);
  return std::max(least, bytes / (for_each_shard * shards) + 1);
}

absl::StatusOr<DataSet> LoadData(internal::Load load, FileAccess& files, Rounds& rounds,
                                 ThreadPool& pool) {
  load.mutable_layout()->clear_notices();  // The caller has these.
  // Each correction settles something for good, so this ends.
  while (true) {
    ASSIGN_OR_RETURN(std::optional<DataSet> data, TryLoad(load, files, rounds, pool));
    if (data) return *std::move(data);
  }
}

}  // namespace talweg
