#pragma once

#include <span>

#include "worker/shards/shard_builder.h"

namespace talweg {

// Fills in what a summary says of labels, weights and offsets.
void SummariseLabels(std::span<const DraftBlock> drafts, internal::ShardSummary& summary);

// Replaces each label by the position of its class, if the job has classes.
absl::Status NumberClasses(const internal::Bind& bind, std::span<DraftBlock> drafts);

}  // namespace talweg
