#pragma once

#include <span>
#include <vector>

#include "server/rounds/mailbox.h"
#include "talweg/v1/job.pb.h"

namespace talweg {

inline constexpr WorkerId kNobody = 0;

// New owners for a job's shards, in proportion to the workers' threads. As few shards move as may
// be, and those go in runs, which a worker can add up itself.
std::vector<WorkerId> PlaceShards(std::vector<WorkerId> owners,
                                  std::span<const v1::WorkerStatus> workers);

}  // namespace talweg
