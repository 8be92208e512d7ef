#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/thread_pool.h"
#include "talweg/internal/link.pb.h"

namespace talweg {

// to += from. Fails if two lists that are not empty differ in length. A `pool` helps with long
// ones.
absl::Status AddSum(internal::Sum from, internal::Sum& to, ThreadPool* pool = nullptr);

// Adds the shards' sums along a fixed binary tree over their numbers. Floating-point addition is
// not associative; with a fixed tree the bits do not depend on who adds what, or when.
class SumTree {
 public:
  explicit SumTree(uint32_t shards, ThreadPool* pool = nullptr) : shards_(shards), pool_(pool) {}

  // Joins a node with its sibling, and so on upwards, as far as they are there. Thread-safe.
  absl::Status Add(uint32_t level, uint32_t index, internal::Sum sum);

  // Moves out the subtrees so far, for another tree to go on with.
  void TakePartials(internal::Report& report);
  // The root, with absent shards counted as zeros.
  absl::StatusOr<internal::Sum> TakeTotal();

 private:
  struct Node {
    uint32_t level;
    uint32_t index;
    internal::Sum sum;
  };

  uint32_t shards_;
  ThreadPool* pool_;
  std::mutex mutex_;
  std::vector<Node> nodes_;
};

}  // namespace talweg
