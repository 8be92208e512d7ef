#include <algorithm>
#include <array>
#include <cmath>

#include "common/model/metrics.h"
#include "common/model/scoring.h"
#include "worker/tasks/kernel_layout.h"
#include "worker/tasks/tasks.h"
#include "worker/tasks/tiling.h"

namespace talweg {
namespace {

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

absl::StatusOr<internal::Sum> RunScore(const internal::Score& score, const TaskContext& context,
                                       internal::ShardOutput& output) {
  if (View(score.point()).size() != context.binding.shape.size()) return MalformedTask();
  Scorer scorer(context.binding, score, context.shard.entries());
  const Lane all{context, 0, 0, context.shard.blocks().size()};
  all.ForEachTile(1, [&](const Tile& tile, size_t /*first_row*/) { scorer.Add(tile); });
  return std::move(scorer).Finish(std::max(score.resolution(), 1U), output);
}

}  // namespace talweg
