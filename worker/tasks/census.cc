// The tasks that count and describe rows, for validation.
#include <algorithm>
#include <cmath>

#include "common/base/chunks.h"
#include "common/link/spans.h"
#include "worker/shards/entries.h"
#include "worker/shards/labels.h"
#include "worker/shards/split_shard.h"
#include "worker/tasks/tasks.h"

namespace talweg {
namespace {

void AddNorms(const Block& block, internal::ShardSummary& summary) {
  double greatest = 0;
  double greatest_weighted = 0;
  double total = 0;
  VisitEntries(block, [&](auto /*columns*/, auto values) {
    for (size_t i = 0; i < block.rows(); ++i) {
      const auto row = values + block.starts[i];
      const size_t size = block.starts[i + 1] - block.starts[i];
      const double squares =
          SumOver({0, size}, [row](size_t e) { return static_cast<double>(row[e]) * row[e]; });
      const double weight = block.weight(i);
      greatest = std::max(greatest, squares);
      greatest_weighted = std::max(greatest_weighted, weight * weight * squares);
      total += weight * squares;
    }
  });
  summary.set_greatest_norm(std::max(summary.greatest_norm(), std::sqrt(greatest)));
  summary.set_greatest_weighted_norm(
      std::max(summary.greatest_weighted_norm(), std::sqrt(greatest_weighted)));
  summary.set_squared_norms(summary.squared_norms() + total);
}

}  // namespace

internal::Sum RunCensus(const TaskContext& context, internal::ShardOutput& output) {
  for (const KeptBlock& block : context.shard.blocks()) {
    output.mutable_piece_rows()->Resize(static_cast<int>(block.facts().piece), 0);
    output.add_piece_rows(block.rows());
  }
  return {};
}

absl::StatusOr<internal::Sum> RunCountSplit(const internal::Split& split, uint32_t shards,
                                            const TaskContext& context) {
  const Dealer dealer(split, context.shard_number, shards);
  if (!dealer.Fits(context.shard) || !IsClassifier(context.binding.problem.loss().kind()))
    return MalformedTask();
  const size_t classes = std::max<size_t>(context.binding.shape.outputs, 2);
  internal::Sum sum;
  const std::span counts = AllocateZeros(sum.mutable_vector(), dealer.parts() * classes);
  for (const KeptBlock& kept : context.shard.blocks()) {
    if (context.stop.stop_requested()) break;
    const Block block = kept.Open();
    const std::vector parts = dealer.Deal(block);
    for (size_t i = 0; i < parts.size(); ++i)
      ++counts[parts[i] * classes + static_cast<size_t>(block.labels[i])];
  }
  return sum;
}

internal::Sum RunDescribe(const TaskContext& context, internal::ShardOutput& output) {
  internal::ShardSummary& summary = *output.mutable_summary();
  summary.set_rows(context.shard.rows());
  summary.set_entries(context.shard.entries());
  std::vector<DraftBlock> labels;
  for (const KeptBlock& block : context.shard.blocks()) {
    if (context.stop.stop_requested()) return {};
    AddNorms(block.Open(), summary);
    labels.push_back({.kept = block});
  }
  SummariseLabels(labels, summary);
  return {};
}

}  // namespace talweg
