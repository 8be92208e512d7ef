#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "server/rounds/mailbox.h"

namespace talweg {

inline constexpr WorkerId kNobody = 0;

// A worker that could take some of a job's shards.
struct Applicant {
  WorkerId id = kNobody;
  uint32_t threads = 1;
  uint32_t all_shards = 0;  // That it works on, over all jobs.
  double room = 0;          // How many of the job's shards fit its memory. 0 is no limit.
  bool slow = false;
  // For each shard.
  std::vector<bool> readable;
  std::vector<bool> cached;
};

// New places for a job's shards, in proportion to the workers' threads as far as their memory
// allows. A slow worker gets only what no other can read, and kNobody what none can. Shards stay
// where they are if they can, or else go where they are cached, and by choice in whole subtrees of
// the SumTree, which a worker can add up itself.
std::vector<WorkerId> PlaceShards(std::span<const WorkerId> before,
                                  std::span<const Applicant> applicants);

}  // namespace talweg
