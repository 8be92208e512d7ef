#pragma once

#include "common/base/thread_pool.h"
#include "server/loading/data_set.h"
#include "server/loading/file_access.h"
#include "server/rounds/rounds.h"

namespace talweg {

// Has the workers parse their shards, and merges what they found. `load` lacks only its pieces.
// Where all the rows contradict what the first ones suggested, the workers parse them again.
absl::StatusOr<DataSet> LoadData(internal::Load load, FileAccess& files, Rounds& rounds,
                                 ThreadPool& pool);

}  // namespace talweg
