#pragma once

#include <span>

#include "worker/shards/parsed_shard.h"

// The columns of numbers in a table. These functions need blocks whose columns are still key codes,
// of which those below twice the table's `columns` are the keys themselves.
namespace talweg {

// Adds a ColumnSummary for each column, complete but for `missing` and `words`.
void SummariseColumns(std::span<const DraftBlock> drafts, size_t columns,
                      internal::ShardSummary& summary);

// Puts its column's mean in the place of each missing number.
void FillMissingNumbers(std::span<const double> means, bool may_round, Block& block);

}  // namespace talweg
