#pragma once

#include <span>
#include <vector>

#include "server/methods/method.h"

namespace talweg {

// A problem with the weights of all but some columns held at 0. To a method it is a problem like
// any other, of fewer features.
class ColumnSubset final : private Rounds {
 public:
  // `columns` ascend, and none means all. `start` is a point of the whole problem.
  ColumnSubset(const MethodContext& whole, std::vector<uint32_t> columns,
               std::span<const double> start);

  const std::vector<uint32_t>& columns() const { return columns_; }
  MethodContext context();

  // Turns a point of this problem into one of the whole.
  std::vector<double> Widen(std::vector<double> point) const;

 private:
  void Start(std::shared_ptr<const internal::Task> task,
             std::vector<internal::ShardInput> inputs) override;
  absl::StatusOr<RoundResult> Finish() override { return whole_.rounds.Finish(); }
  uint32_t shards() const override { return whole_.rounds.shards(); }
  double WorkerMemory() const override { return whole_.rounds.WorkerMemory(); }

  MethodContext whole_;
  std::vector<uint32_t> columns_;
  DataSet data_;
  Binding binding_;
  std::vector<double> start_;
};

}  // namespace talweg
