#include "server/loading/load_data.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "common/base/status.h"
#include "common/link/merge_features.h"
#include "common/link/spans.h"
#include "server/loading/settle_columns.h"
#include "server/loading/totals.h"

namespace talweg {
namespace {

using Summary = internal::ShardSummary;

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
                                     encoding.columns_size() + encoding.crosses_size(), pool));
  ASSIGN_OR_RETURN(const bool read_again, SettleTypes(data.totals, keys, entries, pool, layout));
  if (read_again) return std::nullopt;
  data.notices.insert(data.notices.end(), layout.notices().begin(), layout.notices().end());
  ASSIGN_OR_RETURN(const std::vector counts, ChooseFeatures(layout, keys, entries, pool, data));
  NumberByFrequency(counts, data);
  return std::move(data);
}

}  // namespace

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
