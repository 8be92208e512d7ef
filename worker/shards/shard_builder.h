#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "absl/status/statusor.h"
#include "common/data/parsed_rows.h"
#include "worker/shards/alike_rows.h"
#include "worker/shards/parsed_shard.h"

namespace talweg {

// Builds a parsed shard in three stages: Add each piece, Summarise for the server, and TakeDrafts.
// Until then it moves its rows to disk whenever memory is short.
class ShardBuilder {
 public:
  struct Plan {
    size_t pieces;
    uint64_t bytes;
    // These are as in ParsedShard.
    size_t table_columns;
    bool may_round;
    LabelRule label_rule;
  };

  // `keeper` and `budget` outlive the builder.
  ShardBuilder(const Plan& plan, BlockKeeper& keeper, MemoryBudget& budget, std::stop_token stop);

  // Different pieces may be added at the same time.
  absl::Status Add(size_t piece, const ParsedRows& rows);

  // Nothing if rounding has blurred a column that varies little beside its size. The shard must
  // then be built again without rounding. The result has no drafts yet.
  absl::StatusOr<std::optional<LoadedShard>> Summarise();

  std::vector<DraftBlock> TakeDrafts();

 private:
  // What the summary needs of a piece, beside its rows.
  struct PieceNotes {
    std::map<uint32_t, uint64_t> stray_words;  // By column.
    internal::BadRows bad_rows;
    bool rounded = false;
    bool negative_labels = false;
    double greatest_norm = 0;
    double greatest_weighted_norm = 0;
    double squared_norms = 0;
  };

  bool RoundingBlurs(const std::vector<uint32_t>& counts, size_t rows) const;
  // For each slot, the weight of the rows that have it. Empty unless a table has weights.
  std::vector<double> SlotWeights() const;
  void SummariseTable(internal::ShardSummary& summary) const;
  absl::Status Spill();
  absl::Status ChargeWords(const std::vector<std::string>& words);

  const Plan plan_;
  BlockKeeper& keeper_;
  MemoryBudget& budget_;
  const std::stop_token stop_;
  MemoryLease codes_memory_;
  std::optional<KeyCodes> codes_;
  RepeatedCodes repeated_codes_;
  std::mutex words_mutex_;
  MemoryLease words_memory_;
  std::vector<PieceNotes> notes_;
  std::mutex drafts_mutex_;  // Never held while memory is taken.
  std::vector<DraftBlock> drafts_;
  RowHolder row_holder_;
};

}  // namespace talweg
