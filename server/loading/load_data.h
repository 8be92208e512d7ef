#pragma once

#include "common/base/thread_pool.h"
#include "server/loading/data_set.h"
#include "server/loading/file_access.h"
#include "server/rounds/rounds.h"

namespace talweg {

uint64_t TotalBytes(const internal::DataLayout& layout);

// It follows from the size of the files alone, so that the model does not depend on the cluster.
uint32_t DefaultShards(uint64_t bytes);

// The size of the pieces that are dealt out to the shards in turn.
uint64_t PieceBytes(uint64_t bytes, uint32_t shards);

// Adds the scalars of one summary to another's.
void AddTotals(const internal::ShardSummary& from, internal::ShardSummary& to);

// Has the workers parse their shards, and merges what they found. `load` lacks only its pieces.
// Where all the rows contradict what the first ones suggested, the workers parse them again.
absl::StatusOr<DataSet> LoadData(internal::Load load, FileAccess& files, Rounds& rounds,
                                 ThreadPool& pool);

}  // namespace talweg
