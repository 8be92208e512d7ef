#pragma once

#include "common/link/binding.h"
#include "talweg/internal/link.pb.h"
#include "worker/shards/shard.h"

namespace talweg {

// An upper estimate of the memory that an order takes, from its arrival until its report is sent.
class OrderFootprint {
 public:
  OrderFootprint(const internal::Order& order, const internal::Task& task, const Binding& binding)
      : order_(order), task_(task), binding_(binding) {}

  // For the gradient of one shard, which every job needs.
  static uint64_t LeastBytes(PointShape shape) { return 5 * sizeof(double) * shape.size(); }

  // `rows` are those that the task works on.
  void AddShard(const internal::ShardInput& input, const Shard& rows);

  uint64_t Bytes(int threads) const;

 private:
  const internal::Order& order_;
  const internal::Task& task_;
  const Binding& binding_;
  // These count doubles.
  double sum_ = 0;         // In one Sum.
  double per_shard_ = 0;   // In each shard that is being worked on.
  double per_thread_ = 0;  // In each thread.
  double messages_ = 0;    // In the order, the task and the report's outputs.
  double lanes_ = 0;       // How many threads can have work.
};

}  // namespace talweg
