#include "worker/tasks/held_out.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "common/base/chunks.h"
#include "common/model/metrics.h"
#include "common/model/scoring.h"
#include "worker/shards/entries.h"
#include "worker/shards/labels.h"
#include "worker/shards/split_shard.h"
#include "worker/tasks/column_sums.h"
#include "worker/tasks/tiling.h"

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
      const double weight = block.weights.empty() ? 1 : block.weights[i];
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

// Lets one score stand for each run of rows that has a share 1 / `resolution` of the weight. Up to
// that many rows stay as they are.
internal::Ranks Condense(std::vector<WeightedValue>& rows, size_t resolution) {
  std::ranges::sort(rows, {}, &WeightedValue::value);
  double share = 0;
  if (rows.size() > resolution) {
    for (const WeightedValue& row : rows) share += row.weight / resolution;
  }
  internal::Ranks ranks;
  for (size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    double weight = rows[end++].weight;
    while (end < rows.size() && weight + rows[end].weight <= share) weight += rows[end++].weight;
    ranks.add_scores(rows[(begin + end) / 2].value);
    ranks.add_weights(weight);
  }
  return ranks;
}

class Scorer {
 public:
  Scorer(const Binding& binding, const internal::Score& score, size_t entries)
      : loss_(*binding.loss),
        classifier_(IsClassifier(binding.problem.loss().kind())),
        intercepts_(View(score.point()).first(loss_.outputs())),
        weights_(binding.shape, score.point(), entries),
        totals_(AllocateZeros(sum_.mutable_vector(), classifier_ ? 1 : 2)) {}

  void Add(const Tile& tile) {
    const size_t outputs = loss_.outputs();
    const std::span labels = tile.Part(tile.block->labels);
    const std::span weights = tile.Part(tile.block->weights);
    const std::span offsets = tile.Part(tile.block->offsets);
    scores_.resize(tile.rows() * outputs);
    losses_.resize(tile.rows());
    Multiply(tile, weights_.view(), intercepts_, scores_);
    for (size_t i = 0; i < offsets.size() * outputs; ++i) scores_[i] += offsets[i / outputs];
    loss_.Values(labels, scores_, losses_);
    if (!classifier_) loss_.ToMeans(scores_);
    for (size_t i = 0; i < tile.rows(); ++i) {
      const double weight = weights.empty() ? 1 : weights[i];
      sum_.set_weight(sum_.weight() + weight);
      sum_.set_loss(sum_.loss() + weight * losses_[i]);
      if (!classifier_) {
        const double error = scores_[i] - labels[i];
        totals_[0] += weight * error * error;
        totals_[1] += weight * std::abs(error);
        continue;
      }
      const auto label = static_cast<size_t>(labels[i]);
      if (PredictedClass(std::span(scores_).subspan(i * outputs, outputs)) == label)
        totals_[0] += weight;
      if (outputs == 1 && !std::isnan(scores_[i])) by_class_[label].push_back({scores_[i], weight});
    }
  }

  internal::Sum Finish(size_t resolution, internal::ShardOutput& output) && {
    if (classifier_ && loss_.outputs() == 1) {
      for (auto& rows : by_class_) *output.add_ranks() = Condense(rows, resolution);
    }
    return std::move(sum_);
  }

 private:
  const Loss& loss_;
  bool classifier_;
  std::span<const double> intercepts_;
  KernelWeights weights_;
  internal::Sum sum_;
  std::span<double> totals_;
  std::array<std::vector<WeightedValue>, 2> by_class_;
  std::vector<double> scores_;
  std::vector<double> losses_;
};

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

absl::StatusOr<internal::Sum> RunScore(const internal::Score& score, const TaskContext& context,
                                       internal::ShardOutput& output) {
  if (View(score.point()).size() != context.binding.shape.size()) return MalformedTask();
  Scorer scorer(context.binding, score, context.shard.entries());
  const Lane all{context, 0, 0, context.shard.blocks().size()};
  all.ForEachTile(1, [&](const Tile& tile, size_t /*first_row*/) { scorer.Add(tile); });
  return std::move(scorer).Finish(std::max(score.resolution(), 1U), output);
}

}  // namespace talweg
