#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/thread_pool.h"
#include "talweg/internal/task.pb.h"

namespace talweg {

// What a key of a table stands for. Of a key that is not hashed, only `rows` is set.
struct DictionaryEntry {
  std::string_view spelling;
  uint32_t term = 0;
  // Of the rows that have the feature: their number, and their weight if there are weights.
  uint32_t rows = 0;
  double weight = 0;

  // So that a row of weight 2 counts like two rows.
  double Count() const { return weight > rows ? weight : rows; }
};

// An entry for each key of `all`, which merges the shards' keys and counts. The entries refer to
// `dictionaries`. Fails if two features share a key.
absl::StatusOr<std::vector<DictionaryEntry>> MergeDictionaries(
    std::span<const internal::Dictionary> dictionaries, const internal::ShardSummary& all,
    size_t terms, ThreadPool& pool);

}  // namespace talweg
