#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "talweg/internal/task.pb.h"

namespace talweg {

struct RoundResult {
  internal::Sum sum;
  std::vector<internal::ShardOutput> outputs;  // By ascending shard.
};

// The one primitive of a method: send a task to the shards, and get the sum of their answers.
// Workers, and their failures, stay hidden behind it.
class Rounds {
 public:
  virtual ~Rounds() = default;

  // Starts a round on the shards that have an input. They are listed in ascending order.
  virtual void Start(std::shared_ptr<const internal::Task> task,
                     std::vector<internal::ShardInput> inputs) = 0;
  // Waits for the oldest round that has been started. After a failure, start no more.
  virtual absl::StatusOr<RoundResult> Finish() = 0;
  virtual uint32_t shards() const = 0;
  // The bytes that the largest worker may use. It is only for leaving out what would fail the job.
  virtual double WorkerMemory() const = 0;

  std::vector<internal::ShardInput> AllShards() const {
    std::vector<internal::ShardInput> inputs(shards());
    for (uint32_t shard = 0; shard < shards(); ++shard) inputs[shard].set_shard(shard);
    return inputs;
  }

  // A whole round on all shards. No other may be in flight.
  absl::StatusOr<RoundResult> Run(internal::Task task) {
    Start(std::make_shared<const internal::Task>(std::move(task)), AllShards());
    return Finish();
  }
};

}  // namespace talweg
