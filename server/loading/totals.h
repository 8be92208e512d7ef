#pragma once

#include "talweg/internal/task.pb.h"

namespace talweg {

// Adds the scalars of one summary to another's.
void AddTotals(const internal::ShardSummary& from, internal::ShardSummary& to);

}  // namespace talweg
