#include <numeric>
#include <optional>

#include "worker/tasks/curvature_blocks.h"
#include "worker/tasks/dual_sums.h"
#include "worker/tasks/kernel_layout.h"
#include "worker/tasks/sketcher.h"
#include "worker/tasks/tiling.h"

namespace talweg {
namespace {

constexpr size_t kGreatestOrder = size_t{1} << 14;

// What the lanes of a shard share.
struct SweepData {
  size_t entries;                  // That are visited.
  ByColumn<const double> weights;  // Empty if they are all 0.
  std::span<const double> anchors;
  std::span<double> slopes;
  // One for each lane, or none.
  google::protobuf::RepeatedPtrField<internal::SketchRows>& sketches;
};

// The sweep of one lane.
class Sweeper {
 public:
  Sweeper(const internal::Sweep& sweep, const TaskContext& context, SweepData data, size_t lane)
      : sweep_(sweep),
        loss_(*context.binding.loss),
        outputs_(loss_.outputs()),
        needs_slack_(!sweep.scales().empty() || !data.anchors.empty() ||
                     !IsSmooth(context.binding.problem.loss().kind())),
        data_(data),
        balance_(loss_, sum_) {
    const PointShape shape = context.binding.shape;
    if (!sweep.skip_gradient()) gradient_.emplace(shape, sum_.mutable_vector(), data.entries);
    if (sweep.curvature().diagonal())
      diagonal_.emplace(shape, sum_.mutable_diagonal(), data.entries);
    if (sweep.has_curvature()) {
      blocks_.emplace(sweep.curvature(), loss_,
                      Random(sweep.curvature().seed(), context.shard_number, lane), sum_);
    }
    if (!data.sketches.empty()) {
      sketcher_.emplace(sweep.curvature(),
                        sweep.curvature().sketch().most_entries() / data.sketches.size(),
                        Random(~sweep.curvature().seed(), context.shard_number, lane),
                        data.sketches[static_cast<int>(lane)]);
    }
  }

  void Add(const Tile& tile, size_t first_row) {
    const std::span labels = tile.Part(tile.block->labels);
    const std::span weights = tile.Part(tile.block->weights);
    Score(tile);
    Differentiate(first_row, labels);
    Weigh(weights, curvatures_);
    if (blocks_) blocks_->Add(tile, slopes_, curvatures_);
    if (sketcher_) sketcher_->Add(tile, curvatures_);
    if (diagonal_) AddSquares(tile, curvatures_, diagonal_->columns());
    if (!sweep_.scales().empty()) ScaleSlopes(labels);
    if (!data_.slopes.empty()) ReturnSlopes(first_row * outputs_, weights);
    if (needs_slack_) AddSlack(labels, weights);
    const ListTotals slopes = AddScalars(weights);
    Weigh(weights, slopes_);
    const std::span sums =
        outputs_ == 1 && weights.empty() ? balance_.Add(slopes) : balance_.Add(labels, slopes_);
    if (!gradient_) return;
    for (size_t k = 0; k < outputs_; ++k) gradient_->intercepts()[k] += sums[k];
    AddTransposed(tile, slopes_, gradient_->columns());
  }

  internal::Sum Finish() && {
    if (gradient_) gradient_->Finish();
    if (diagonal_) diagonal_->Finish();
    if (blocks_) blocks_->Finish();
    if (sketcher_) sketcher_->Finish();
    return std::move(sum_);
  }

 private:
  void LayOutLists(size_t rows) {
    const size_t each = InWholeVectors(rows + 1);
    const size_t each_wide = InWholeVectors(rows * outputs_ + 1);
    std::span room = lists_.Resize(3 * (each + each_wide));
    for (auto* list : {&values_, &smoothed_, &slacks_}) {
      *list = std::exchange(room, room.subspan(each)).first(rows);
    }
    for (auto* list : {&scores_, &slopes_, &curvatures_}) {
      *list = std::exchange(room, room.subspan(each_wide)).first(rows * outputs_);
    }
  }

  void Score(const Tile& tile) {
    if (values_.size() != tile.rows()) LayOutLists(tile.rows());
    const std::span intercepts = View(sweep_.point()).first(outputs_);
    if (data_.weights.numbers.empty()) {
      for (size_t i = 0; i < tile.rows(); ++i)
        std::ranges::copy(intercepts, &scores_[i * outputs_]);
    } else {
      Multiply(tile, data_.weights, intercepts, scores_);
    }
    const std::span offsets = tile.Part(tile.block->offsets);
    for (size_t k = 0; k < outputs_; ++k) {
      for (size_t i = 0; i < offsets.size(); ++i) scores_[i * outputs_ + k] += offsets[i];
    }
  }

  void Differentiate(size_t first_row, std::span<const double> labels) {
    const size_t first = first_row * outputs_;
    const double smoothing = sweep_.smoothing();
    const LossTerms terms{values_, smoothed_, slopes_, curvatures_};
    if (data_.anchors.empty()) {
      loss_.Differentiate(labels, scores_, smoothing, terms);
    } else if (smoothing == 0) {
      loss_.Differentiate(labels, scores_, 0, terms);
      std::ranges::copy(data_.anchors.subspan(first, slopes_.size()), slopes_.begin());
    } else {
      spare_.resize(scores_.size());
      for (size_t s = 0; s < spare_.size(); ++s)
        spare_[s] = scores_[s] + smoothing * data_.anchors[first + s];
      loss_.Differentiate(labels, spare_, smoothing, terms);
      loss_.Values(labels, scores_, values_);
    }
  }

  void ReturnSlopes(size_t first, std::span<const double> weights) {
    std::ranges::copy(slopes_, &data_.slopes[first]);
    const std::span anchors = data_.anchors.empty() ? data_.anchors : data_.anchors.subspan(first);
    sum_.set_motion(sum_.motion() + SquaredSlopes(weights, anchors));
  }

  // The weighted sum of (slope - origin)^2. Without origins they are 0.
  double SquaredSlopes(std::span<const double> weights, std::span<const double> origins = {}) {
    spare_.assign(slopes_.begin(), slopes_.end());
    for (size_t s = 0; s < spare_.size(); ++s) {
      if (!origins.empty()) spare_[s] -= origins[s];
      spare_[s] *= spare_[s];
    }
    Weigh(weights, spare_);
    return Totals(spare_).sum;
  }

  void ScaleSlopes(std::span<const double> labels) {
    const std::span scales = View(sweep_.scales());
    if (loss_.couples_outputs()) return ScaleClasses(labels, scales);
    for (size_t k = 0; k < outputs_; ++k) {
      for (size_t i = 0; i < labels.size(); ++i) {
        double& slope = slopes_[i * outputs_ + k];
        slope *= scales[2 * k + (slope > 0 ? 1 : 0)];
      }
    }
  }

  void ScaleClasses(std::span<const double> labels, std::span<const double> scales) {
    const std::span shares = scales.subspan(outputs_);
    const double all_shares = std::accumulate(shares.begin(), shares.end(), 0.0);
    for (size_t i = 0; i < labels.size(); ++i) {
      const auto label = static_cast<size_t>(labels[i]);
      const std::span row = std::span(slopes_).subspan(i * outputs_, outputs_);
      const double mistaken = -row[label];
      for (size_t k = 0; k < outputs_; ++k) row[k] = scales[label] * row[k] + mistaken * shares[k];
      row[label] -= mistaken * all_shares;
    }
  }

  void AddSlack(std::span<const double> labels, std::span<const double> weights) {
    FindSlacks(loss_, labels, scores_, slopes_, values_, slacks_);
    Weigh(weights, slacks_);
    sum_.set_slack(sum_.slack() + Totals(slacks_).sum);
  }

  // Returns the totals of the slopes.
  ListTotals AddScalars(std::span<const double> weights) {
    Weigh(weights, values_);
    Weigh(weights, smoothed_);
    const double weight = weights.empty() ? values_.size() : Totals(weights).sum;
    const ListTotals values = Totals(values_, smoothed_);
    const ListTotals slopes = Totals(slopes_, curvatures_);
    sum_.set_weight(sum_.weight() + weight);
    sum_.set_loss(sum_.loss() + values.sum);
    sum_.set_smoothed_loss(sum_.smoothed_loss() + values.other_sum);
    sum_.set_curvature(sum_.curvature() + slopes.other_sum);
    sum_.set_squared_slopes(sum_.squared_slopes() +
                            (weights.empty() ? slopes.squares : SquaredSlopes(weights)));
    return slopes;
  }

  const internal::Sweep& sweep_;
  const Loss& loss_;
  size_t outputs_;
  bool needs_slack_;  // At a smooth loss's own slopes it is 0.
  SweepData data_;

  internal::Sum sum_;
  Balance balance_;
  std::optional<KernelSums> gradient_;
  std::optional<KernelSums> diagonal_;
  std::optional<CurvatureBlocks> blocks_;
  std::optional<Sketcher> sketcher_;

  // Of the present tile.
  AlignedNumbers lists_;
  std::span<double> scores_, values_, smoothed_, slopes_, curvatures_, slacks_;
  std::vector<double> spare_;
};

bool IsSound(const internal::Curvature& request, const Binding& binding) {
  const PointShape shape = binding.shape;
  const size_t factor = request.factor_size();
  const internal::SketchRequest& sketch = request.sketch();
  return View(request.shifts()).size() <= shape.features &&
         (!request.coupled() || binding.loss->couples_outputs()) &&
         BlockOrder(request, shape.outputs) <= kGreatestOrder &&
         BlocksSize(request, shape.outputs) <= kLongestList &&
         (factor == 0 || factor == shape.features) && request.groups().size() <= factor &&
         (!request.has_sketch() ||
          (shape.outputs == 1 && sketch.columns() >= View(request.shifts()).size() &&
           SketchWidth(request) <= kWidestSketch && sketch.most_entries() <= kLongestList));
}

}  // namespace

absl::StatusOr<internal::Sum> RunSweep(const internal::Sweep& sweep,
                                       const internal::ShardInput& input,
                                       const TaskContext& context, internal::ShardOutput& output) {
  const PointShape shape = context.binding.shape;
  const size_t scores = context.shard.rows() * shape.outputs;
  if (View(sweep.point()).size() != shape.size() ||
      (!input.anchors().empty() && View(input.anchors()).size() != scores) ||
      (sweep.return_slopes() && scores > kLongestList) ||
      (sweep.has_curvature() && !IsSound(sweep.curvature(), context.binding)) ||
      (!sweep.scales().empty() && View(sweep.scales()).size() != 2 * shape.outputs)) {
    return MalformedTask();
  }
  const size_t stride = std::max(sweep.stride(), 1U);
  const size_t entries = context.shard.entries() / stride;
  const KernelWeights weights(shape, sweep.point(), entries);
  const bool all_zero =
      std::ranges::all_of(weights.view().numbers, [](double w) { return w == 0; });
  const SweepData data{entries, all_zero ? ByColumn<const double>() : weights.view(),
                       View(input.anchors()),
                       AllocateZeros(output.mutable_slopes(), sweep.return_slopes() ? scores : 0),
                       *output.mutable_sketches()};
  const size_t blocks = sweep.has_curvature() ? BlocksSize(sweep.curvature(), shape.outputs) : 0;
  if (sweep.curvature().has_sketch()) {
    const size_t lanes = CountLanes(context.shard, stride, shape.size() + blocks);
    for (size_t lane = 0; lane < lanes; ++lane) output.add_sketches();
  }
  return SumOverLanes(context, stride, shape.size() + blocks, [&](const Lane& lane) {
    Sweeper sweeper(sweep, context, data, lane.number);
    lane.ForEachTile(stride, [&](const Tile& tile, size_t row) { sweeper.Add(tile, row); });
    return std::move(sweeper).Finish();
  });
}

}  // namespace talweg
