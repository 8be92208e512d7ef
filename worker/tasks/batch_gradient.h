#pragma once

#include <span>
#include <vector>

#include "worker/shards/gathered_rows.h"
#include "worker/tasks/tasks.h"

namespace talweg {

// The gradient of a list of rows. Reusing one object reuses its memory.
class BatchGradient {
 public:
  explicit BatchGradient(const TaskContext& context)
      : shard_(context.shard), loss_(*context.binding.loss), stop_(context.stop) {}

  // Takes up some rows, and returns the columns of their entries.
  std::span<const uint32_t> Select(std::span<const uint32_t> rows);
  // Room for the intercepts and for the weights of those columns, for the caller to fill.
  std::span<double> weights() { return weights_; }

  // The sum of factor c times the rows' gradients. Valid until the next Select.
  const SparseGradient& Compute(double factor);
  // Adds the rows' weights and weighted losses.
  void AddLoss(internal::Sum& sum);

  // For any number of rows: calls `use` after selecting each part of them, with its weights
  // taken from `point`. It ends early if the job does.
  void ForEachPart(std::span<const uint32_t> rows, std::span<const double> point,
                   absl::FunctionRef<void()> use);

 private:
  void Score();

  const Shard& shard_;
  const Loss& loss_;
  const std::stop_token& stop_;
  GatheredRows rows_;
  std::vector<double> weights_;
  std::vector<double> scores_;
  std::vector<double> slopes_;
  SparseGradient gradient_;
};

}  // namespace talweg
