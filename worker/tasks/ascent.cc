#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <limits>

#include "common/base/random.h"
#include "common/base/vectorised.h"
#include "common/link/spans.h"
#include "worker/shards/row_kernels.h"
#include "worker/tasks/tasks.h"

namespace talweg {
namespace {

// So many rows step at once, blind to each other. They come from different stretches of the shard,
// so they share little but the frequent columns, whose steps are short.
constexpr size_t kBatchRows = 8;
constexpr size_t kRunRows = 32 * kBatchRows;
// Rows are shuffled in stretches of about so many entries, which the memory can stream.
constexpr size_t kStretchEntries = 4096;

struct Visit {
  uint32_t block;  // Among the open ones.
  uint32_t row;
};

class Climber {
 public:
  Climber(const internal::Ascent& ascent, const TaskContext& context, std::span<double> slopes)
      : ascent_(ascent),
        context_(context),
        loss_(dynamic_cast<const OneScoreLoss&>(*context.binding.loss)),
        given_(reinterpret_cast<const AscentColumn*>(ascent.columns().data()),
               context.binding.shape.features),
        slopes_(slopes),
        diagonal_(AllocateZeros(sum_.mutable_diagonal(), 2)),
        balance_(AllocateZeros(sum_.mutable_balance(), 2)),
        random_(ascent.seed(), context.shard_number) {
    static_assert(sizeof(AscentColumn) == sizeof(double) && offsetof(AscentColumn, weight) == 0);
    double* moves = Allocate(sum_.mutable_vector(), 1 + given_.size()).data();
    columns_ = {reinterpret_cast<AscentColumn*>(moves + 1), given_.size()};
    std::memcpy(columns_.data(), given_.data(), given_.size_bytes());
  }

  // Mixes the rows of every `spacing`-th block, which span a sorted file.
  void Climb(size_t first_block, size_t spacing) {
    OpenAndShuffle(first_block, spacing);
    for (size_t at = 0; at < visits_.size(); at += kRunRows) {
      Gather(std::span(visits_).subspan(at, std::min(kRunRows, visits_.size() - at)));
      for (size_t i = 0; i < rows_.size(); i += kBatchRows) {
        const size_t later = std::min(at + kRunRows + i, visits_.size());
        Prefetch(std::span(visits_).subspan(later, std::min(kBatchRows, visits_.size() - later)));
        Step(i, std::min(kBatchRows, rows_.size() - i));
      }
      Record();
    }
  }

  internal::Sum Finish() && {
    double* moves = sum_.mutable_vector()->mutable_data();
    moves[0] = intercept_move_;
    Vectorised([given = given_, out = moves + 1] {
      for (size_t j = 0; j < given.size(); ++j) {
        float weight = 0;
        std::memcpy(&weight, out + j, sizeof(weight));
        // On a network, a column that no shard of this worker has comes without a step.
        out[j] =
            (given[j].weight - weight) / std::max(given[j].step, std::numeric_limits<float>::min());
      }
    });
    return std::move(sum_);
  }

 private:
  using List = std::array<double, kRunRows>;

  void OpenAndShuffle(size_t first_block, size_t spacing) {
    const Shard& shard = context_.shard;
    const size_t length =
        std::clamp<size_t>(kStretchEntries * shard.rows() / (shard.entries() + 1), 1, 32);
    blocks_.clear();
    first_rows_.clear();
    std::vector<Visit> stretches;
    for (size_t b = first_block; b < shard.blocks().size(); b += spacing) {
      for (uint32_t row = 0; row < shard.blocks()[b].rows(); row += length) {
        stretches.push_back({static_cast<uint32_t>(blocks_.size()), row});
        std::swap(stretches.back(), stretches[random_.Below(stretches.size())]);
      }
      blocks_.push_back(shard.blocks()[b].Open());
      first_rows_.push_back(shard.FirstRow(b));
    }
    visits_.clear();
    for (const auto [block, first] : stretches) {
      const size_t end = std::min(first + length, blocks_[block].rows());
      for (uint32_t row = first; row < end; ++row) visits_.push_back({block, row});
    }
  }

  // Its rows' starts, labels and slopes each lie in a line of their own.
  void Prefetch(std::span<const Visit> run) const {
    for (size_t at = 0; at < run.size(); at += 4) {
      const auto [block, row] = run[at];
      __builtin_prefetch(&blocks_[block].starts[row]);
      __builtin_prefetch(&blocks_[block].labels[row]);
      __builtin_prefetch(&slopes_[first_rows_[block] + row]);
    }
  }

  // Deals the run out so that a batch has a row from each eighth of it.
  void Gather(std::span<const Visit> run) {
    const size_t eighth = (run.size() + kBatchRows - 1) / kBatchRows;
    rows_.clear();
    for (size_t first = 0; first < eighth; ++first) {
      for (size_t at = first; at < run.size(); at += eighth) {
        const Block& block = blocks_[run[at].block];
        const size_t row = run[at].row;
        const size_t i = rows_.size();
        rows_.push_back({&block, block.starts[row], block.starts[row + 1] - block.starts[row]});
        places_[i] = first_rows_[run[at].block] + row;
        labels_[i] = block.labels[row];
        weights_[i] = block.weights.empty() ? 1 : block.weights[row];
        scores_[i] = block.offsets.empty() ? 0 : block.offsets[row];
        before_[i] = after_[i] = slopes_[places_[i]];
      }
    }
  }

  void Step(size_t first, size_t count) {
    const auto part = [=](List& list) { return std::span(list).subspan(first, count); };
    const std::span rows = std::span(rows_).subspan(first);
    std::array<RowProbe, kBatchRows> probes{};
    ProbeRows(rows, columns_, std::span(probes).first(count));
    const double intercept = ascent_.intercept() - ascent_.intercept_step() * intercept_move_;
    std::array<double, kBatchRows> factors{};
    for (size_t b = 0, i = first; b < count; ++b, ++i) {
      factors[b] = ascent_.intercept_factor() + probes[b].factor;
      const double relief = ascent_.relief() * factors[b];
      const double reach = ascent_.intercept_step() + probes[b].reach;
      scores_[i] += intercept + probes[b].score + relief * factor_move_;
      reaches_[i] = probes[b].reach;
      // The floor is for rounding.
      const double eased = std::max(reach - relief * factors[b], 1e-5 * reach);
      stiffness_[i] = ascent_.softening() * ascent_.scale() * weights_[i] * eased + 1e-100;
    }
    loss_.Ascend(part(labels_), part(scores_), part(stiffness_), part(after_), part(rates_));
    const double share = SafeShare(first, std::span(probes).first(count));
    std::array<double, kBatchRows> changes{};
    for (size_t b = 0, i = first; b < count; ++b, ++i) {
      if (share < 1) after_[i] = before_[i] + share * (after_[i] - before_[i]);
      changes[b] = ascent_.scale() * weights_[i] * (after_[i] - before_[i]);
      intercept_move_ += changes[b];
      factor_move_ += changes[b] * factors[b];
    }
    StepAlongRows(rows, std::span(changes).first(count), columns_);
  }

  // Rows that push the same way through the intercept or the factor would overshoot together, as
  // empty rows do. This much of their steps does not.
  double SafeShare(size_t first, std::span<const RowProbe> probes) const {
    const auto stiffness_of = [this](double intercept_move, double factor_move) {
      const double both = ascent_.intercept_factor() * intercept_move + factor_move;
      return ascent_.intercept_step() * intercept_move * intercept_move +
             ascent_.common_step() * factor_move * factor_move - ascent_.relief() * both * both;
    };
    double own = 0;
    double apart = 0;
    double intercept_move = 0;
    double factor_move = 0;
    for (size_t b = 0, i = first; b < probes.size(); ++b, ++i) {
      const double step = after_[i] - before_[i];
      const double move = weights_[i] * step;
      own += move * step * (rates_[i] > 0 ? 1 / rates_[i] : stiffness_[i]);
      apart += stiffness_of(move, move * probes[b].factor);
      intercept_move += move;
      factor_move += move * probes[b].factor;
    }
    const double excess = ascent_.scale() * (stiffness_of(intercept_move, factor_move) - apart);
    return excess > 0 ? own / (own + excess) : 1;
  }

  void Record() {
    const auto part = [this](List& list) { return std::span(list).first(rows_.size()); };
    loss_.Values(part(labels_), part(scores_), part(values_));
    loss_.Conjugates(part(labels_), part(before_), part(conjugates_));
    double weight = 0;
    double loss = 0;
    double slack = 0;
    double curvature = 0;
    double curvature_by_reach = 0;
    double reach = 0;
    double negative = 0;
    double positive = 0;
    for (size_t i = 0; i < rows_.size(); ++i) {
      slopes_[places_[i]] = after_[i];
      const double c = weights_[i];
      weight += c;
      loss += c * values_[i];
      slack += c * (values_[i] + conjugates_[i] - before_[i] * scores_[i]);
      // About the loss's own curvature h where the penalty holds a score firmly, and 2.5 / q where
      // it does not. The rate is h / (1 + q h).
      const double expected = c * rates_[i] / (1.1 - 0.7 * stiffness_[i] * rates_[i]);
      curvature += expected;
      curvature_by_reach += expected * reaches_[i];
      reach += c * reaches_[i];
      negative += c * std::max(-after_[i], 0.0);
      positive += c * std::max(after_[i], 0.0);
    }
    sum_.set_weight(sum_.weight() + weight);
    sum_.set_loss(sum_.loss() + loss);
    sum_.set_slack(sum_.slack() + slack);
    sum_.set_curvature(sum_.curvature() + curvature);
    diagonal_[0] += curvature_by_reach;
    diagonal_[1] += reach;
    balance_[0] += negative;
    balance_[1] += positive;
  }

  const internal::Ascent& ascent_;
  const TaskContext& context_;
  const OneScoreLoss& loss_;
  std::span<const AscentColumn> given_;
  std::span<AscentColumn> columns_;  // Their weights move. They lie where the moves will.
  std::span<double> slopes_;
  internal::Sum sum_;
  std::span<double> diagonal_;
  std::span<double> balance_;
  double intercept_move_ = 0;
  double factor_move_ = 0;
  Random random_;

  std::vector<Block> blocks_;
  std::vector<size_t> first_rows_;
  std::vector<Visit> visits_;

  // Of the present run of visits.
  std::vector<RowPlace> rows_;
  std::array<size_t, kRunRows> places_{};  // In the shard.
  List labels_{}, weights_{}, scores_{}, stiffness_{}, before_{}, after_{}, rates_{}, reaches_{},
      values_{}, conjugates_{};
};

}  // namespace

absl::StatusOr<internal::Sum> RunAscent(const internal::Ascent& ascent,
                                        const internal::ShardInput& input,
                                        const TaskContext& context, internal::ShardOutput& output) {
  const PointShape shape = context.binding.shape;
  const std::span anchors = View(input.anchors());
  if (shape.outputs != 1 || View(ascent.columns()).size() != 2 * shape.features ||
      (!anchors.empty() && anchors.size() != context.shard.rows())) {
    return MalformedTask();
  }
  const std::span slopes = AllocateZeros(output.mutable_slopes(), context.shard.rows());
  std::ranges::copy(anchors, slopes.begin());
  Climber climber(ascent, context, slopes);
  const size_t groups = (context.shard.blocks().size() + kAscentBlocks - 1) / kAscentBlocks;
  for (size_t group = 0; group < groups && !context.stop.stop_requested(); ++group) {
    climber.Climb(group, groups);
  }
  return std::move(climber).Finish();
}

}  // namespace talweg
