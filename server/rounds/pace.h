#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "server/rounds/mailbox.h"
#include "talweg/internal/task.pb.h"

namespace talweg {

// How long a worker took for its part of a round, by the server's clock, so that a slow link
// counts too.
struct Timing {
  WorkerId worker = 0;
  double seconds = 0;
  // Of all its shards, and of the largest.
  double work = 0;
  double largest = 0;
};

// Judges a job's workers by each other. Moving shards costs a load, so a worker is given up only
// once waiting for it has cost about as much as that would.
class Pace {
 public:
  explicit Pace(uint32_t shards) : work_(shards, 1) {}

  // Takes the shards' sizes from the answers to a Load.
  void Weigh(std::span<const internal::ShardOutput> outputs);
  Timing Measure(WorkerId worker, std::span<const uint32_t> shards, double seconds);

  // The seconds that a part may take, given those of the same round that are done.
  double Patience(std::span<const uint32_t> shards, std::span<const Timing> done, bool setup) const;
  // The same if none is done. The more workers are `busy`, the likelier that the task is just long.
  double BlindPatience(std::span<const uint32_t> shards, size_t busy) const;

  // The timing that the others of a round are measured against.
  static Timing Typical(std::span<const Timing> done);
  // Adds to a worker's `lag` what the round lost by it, or takes off what it gained. True once the
  // lag is worth a move, which no single round can bring about.
  bool Lags(const Timing& part, const Timing& typical, size_t parts, double& lag) const;
  // The seconds for which a slow worker is left out at first.
  double Respite(const Timing& part) const { return 10 * Tolerance(part); }

  void set_shard_bytes(double bytes) { shard_bytes_ = bytes; }
  Timing Size(std::span<const uint32_t> shards) const;

 private:
  double LoadSeconds(const Timing& part) const;
  double Tolerance(const Timing& part) const { return 1 + LoadSeconds(part); }

  std::vector<double> work_;  // Its mean is 1.
  double shard_bytes_ = 0;
  double longest_ = 0;
};

}  // namespace talweg
