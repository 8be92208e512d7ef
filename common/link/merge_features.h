#pragma once

#include "talweg/internal/task.pb.h"

namespace talweg {

// Moves the keys of `from` into those of `to`, and adds up their counts. Only the union of all
// shards' features matters, so a worker may do this ahead of the server.
void MergeFeatures(internal::ShardSummary& from, internal::ShardSummary& to);

}  // namespace talweg
