#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/data/parsed_rows.h"
#include "talweg/internal/task.pb.h"
#include "worker/shards/key_codes.h"
#include "worker/shards/shard.h"

namespace talweg {

// A block whose columns are still key codes, and whose labels are as they were written.
struct DraftBlock {
  Block block;
  std::vector<std::string> words;
  std::vector<int32_t> word_of_row;
  std::vector<uint32_t> stray_words;
  internal::BadRows bad_rows;
  bool rounded = false;
  double greatest_norm = 0;
  double greatest_weighted_norm = 0;
  double squared_norms = 0;
};

// Builds a shard in three stages: Add each piece, Summarise for the server, and Finish once the
// server has numbered the features of all shards.
class ShardBuilder {
 public:
  // `table_columns` is the size of a table's encoding, and 0 for LIBSVM.
  ShardBuilder(size_t pieces, uint64_t bytes, size_t table_columns, bool may_round);

  // Different pieces may be added at the same time.
  absl::Status Add(size_t piece, const ParsedRows& rows);

  // Nothing if rounding has blurred a column that varies little beside its size. The shard must
  // then be built again without rounding.
  std::optional<internal::ShardSummary> Summarise();

  absl::StatusOr<Shard> Finish(const internal::Bind& bind) &&;

 private:
  bool RoundingBlurs(const std::vector<uint32_t>& counts, size_t rows) const;
  // For each slot, the weight of the rows that have it. Empty unless a table has weights.
  std::vector<double> SlotWeights() const;
  void SummariseTable(internal::ShardSummary& summary) const;

  size_t table_columns_;
  bool may_round_;
  KeyCodes codes_;
  std::vector<DraftBlock> drafts_;
  std::vector<bool> used_slots_;
};

}  // namespace talweg
