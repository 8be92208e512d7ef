#pragma once

#include "common/link/binding.h"
#include "talweg/internal/link.pb.h"
#include "worker/shards/shard.h"

namespace talweg {

// Turning one block into another: both, and the steps between them.
inline uint64_t BytesToRework(uint64_t block_bytes) { return 4 * block_bytes; }

// How much of an order runs at the same time.
struct OrderWidth {
  int shards;  // And as many threads.
  // Those threads also share the lanes of a shard. Otherwise each shard has one thread.
  bool shares_lanes;
};

// An upper estimate of the memory that an order takes, from its arrival until its report is sent.
class OrderFootprint {
 public:
  OrderFootprint(const internal::Order& order, const internal::Task& task, const Binding& binding)
      : order_(order), task_(task), binding_(binding) {}

  // For a point and the gradients of a few shards, which every job needs.
  static uint64_t LeastBytes(PointShape shape) { return 4 * sizeof(double) * shape.size(); }

  // `rows` are those that the task works on.
  void AddShard(const internal::ShardInput& input, const Shard& rows);

  uint64_t Bytes(const OrderWidth& width) const;

 private:
  const internal::Order& order_;
  const internal::Task& task_;
  const Binding& binding_;
  // These count doubles.
  double sum_ = 0;         // In one Sum.
  double per_shard_ = 0;   // In each shard that is being worked on, beside its Sums.
  double per_thread_ = 0;  // In each thread.
  double inputs_ = 0;      // In the order.
  double outputs_ = 0;     // In the report's outputs.
  size_t lanes_ = 1;       // Of a shard, at most.
};

}  // namespace talweg
