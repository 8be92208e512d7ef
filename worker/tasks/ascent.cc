#include <algorithm>
#include <array>
#include <vector>

#include "common/base/chunks.h"
#include "common/base/random.h"
#include "common/link/ascent_column.h"
#include "common/link/rests.h"
#include "common/link/spans.h"
#include "worker/shards/row_kernels.h"
#include "worker/tasks/dual_sums.h"
#include "worker/tasks/resting_rows.h"
#include "worker/tasks/tasks.h"

namespace talweg {
namespace {

// So many rows step at once, blind to each other. They come from different stretches of the shard,
// so they share little but the frequent columns, whose steps are short.
constexpr size_t kBatchRows = 8;
constexpr size_t kRunRows = 32 * kBatchRows;
// Rows are shuffled in stretches of about so many entries, which the memory can stream.
constexpr size_t kStretchEntries = 4096;

static_assert(MovingColumns::kRoom <= kListRoom);

struct Visit {
  uint32_t block;  // Among the open ones.
  uint32_t row;
};

// With `Several` false, the loops over the outputs vanish.
template <bool Several>
class Climber {
 public:
  Climber(const internal::Ascent& ascent, const TaskContext& context, std::span<double> slopes,
          RestingRows* resting)
      : ascent_(ascent),
        context_(context),
        loss_(*context.binding.loss),
        slopes_(slopes),
        resting_(resting),
        moves_(Allocate(sum_.mutable_vector(), context.binding.shape.size())),
        columns_(View(ascent.columns()), outputs(), moves_.subspan(outputs())),
        diagonal_(AllocateZeros(sum_.mutable_diagonal(), 2)),
        balance_(loss_, sum_),
        random_(ascent.seed(), context.shard_number) {
    for (auto* list : {&scores_, &before_, &after_, &rates_}) list->resize(kRunRows * outputs());
    changes_.resize(kBatchRows * outputs());
    for (auto* list : {&intercept_moves_, &factor_moves_, &batch_intercepts_, &batch_factors_}) {
      list->resize(outputs());
    }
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
    // Resting rows are taken to reach as far as the others.
    if (visited_weight_ > 0) diagonal_[1] *= sum_.weight() / visited_weight_;
    std::move(columns_).WriteMoves();
    std::ranges::copy(intercept_moves_, moves_.begin());
    return std::move(sum_);
  }

 private:
  using List = std::array<double, kRunRows>;

  size_t outputs() const { return Several ? context_.binding.shape.outputs : 1; }
  // The numbers of some rows in a list that has one for each output.
  std::span<double> Of(std::span<double> list, size_t first, size_t count = 1) const {
    return list.subspan(first * outputs(), count * outputs());
  }

  void OpenAndShuffle(size_t first_block, size_t spacing) {
    const Shard& shard = context_.shard;
    const size_t length =
        std::clamp<size_t>(kStretchEntries * shard.rows() / (shard.entries() + 1), 1, 32);
    blocks_.clear();
    first_rows_.clear();
    std::vector<Visit> stretches;
    std::vector<Visit> resting;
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
      for (uint32_t row = first; row < end; ++row) {
        const bool rests = resting_ != nullptr && resting_->SitsOut(first_rows_[block] + row);
        (rests ? resting : visits_).push_back({block, row});
      }
    }
    for (size_t at = 0; at < resting.size(); at += kRunRows) {
      RecordResting(std::span(resting).subspan(at, std::min(kRunRows, resting.size() - at)));
    }
  }

  // They count with the scores that they last met, where they had no slack and no curvature.
  void RecordResting(std::span<const Visit> run) {
    Gather(run);
    for (size_t i = 0; i < run.size(); ++i) scores_[i] = resting_->score(places_[i]);
    RecordLosses();
  }

  // Its rows' starts, labels and slopes each lie in a line of their own.
  void Prefetch(std::span<const Visit> run) const {
    for (size_t at = 0; at < run.size(); at += 4) {
      const auto [block, row] = run[at];
      __builtin_prefetch(&blocks_[block].starts[row]);
      __builtin_prefetch(&blocks_[block].labels[row]);
      __builtin_prefetch(&slopes_[(first_rows_[block] + row) * outputs()]);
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
        weights_[i] = block.weight(row);
        const double offset = block.offsets.empty() ? 0 : block.offsets[row];
        for (size_t k = 0, s = i * outputs(); k < outputs(); ++k, ++s) {
          scores_[s] = offset;
          before_[s] = after_[s] = slopes_[places_[i] * outputs() + k];
        }
      }
    }
  }

  void Step(size_t first, size_t count) {
    const std::span rows = std::span(rows_).subspan(first);
    std::array<RowProbe, kBatchRows> all_probes{};
    const std::span probes = std::span(all_probes).first(count);
    columns_.Probe(rows, probes, Of(scores_, first, count));
    Vectorised([&] { Meet(first, probes); });
    loss_.Ascend(std::span(labels_).subspan(first, count), Of(scores_, first, count),
                 std::span(stiffness_).subspan(first, count), Of(after_, first, count),
                 Of(rates_, first, count));
    Vectorised([&] { Settle(first, probes, SafeShare(first, probes)); });
    columns_.Step(rows, Of(changes_, 0, count));
  }

  // Adds the intercept's and the factor's part to the scores, and finds the rows' stiffness.
  void Meet(size_t first, std::span<const RowProbe> probes) {
    const double* intercepts = ascent_.intercepts().data();
    const double intercept_step = ascent_.intercept_step();
    for (size_t i = first; const RowProbe probe : probes) {
      const double factor = ascent_.intercept_factor() + probe.factor;
      const double relief = ascent_.relief() * factor;
      const double reach = intercept_step + probe.reach;
      double* __restrict scores = Of(scores_, i).data();
      for (size_t k = 0; k < outputs(); ++k) {
        scores[k] +=
            intercepts[k] - intercept_step * intercept_moves_[k] + relief * factor_moves_[k];
      }
      reaches_[i] = probe.reach;
      // The floor is for rounding.
      const double eased = std::max(reach - relief * factor, 1e-5 * reach);
      stiffness_[i] = ascent_.softening() * ascent_.scale() * weights_[i] * eased + 1e-100;
      ++i;
    }
  }

  // Rows that push the same way through the intercept or the factor would overshoot together, as
  // empty rows do. This much of their steps does not.
  double SafeShare(size_t first, std::span<const RowProbe> probes) {
    const auto stiffness_of = [this](double intercept_move, double factor_move) {
      const double both = ascent_.intercept_factor() * intercept_move + factor_move;
      return ascent_.intercept_step() * intercept_move * intercept_move +
             ascent_.common_step() * factor_move * factor_move - ascent_.relief() * both * both;
    };
    double* __restrict intercept_moves = batch_intercepts_.data();
    double* __restrict factor_moves = batch_factors_.data();
    for (size_t k = 0; k < outputs(); ++k) intercept_moves[k] = factor_moves[k] = 0;
    double apart = 0;
    for (size_t i = first; const RowProbe probe : probes) {
      const double weight = weights_[i];
      const auto step = Steps(i++);
      for (size_t k = 0; k < outputs(); ++k) {
        intercept_moves[k] += weight * step(k);
        factor_moves[k] += weight * probe.factor * step(k);
      }
      apart += stiffness_of(weight, weight * probe.factor) *
               SumOverOutputs([=](size_t k) { return step(k) * step(k); });
    }
    const double together =
        SumOverOutputs([=](size_t k) { return stiffness_of(intercept_moves[k], factor_moves[k]); });
    const double excess = ascent_.scale() * (together - apart);
    if (!(excess > 0)) return 1;
    double own = 0;
    for (size_t i = first; i < first + probes.size(); ++i) {
      const double flat_rate = 1 / stiffness_[i];
      own += weights_[i] * SumOverOutputs([=, step = Steps(i), rates = Of(rates_, i)](size_t k) {
               return step(k) * step(k) / (rates[k] > 0 ? rates[k] : flat_rate);
             });
    }
    if (loss_.couples_outputs()) own /= 2;  // Of two rival classes, each counts the whole step.
    return own / (own + excess);
  }

  // Keeps a share of the steps, and sets `changes_`.
  void Settle(size_t first, std::span<const RowProbe> probes, double share) {
    double* __restrict intercept_moves = intercept_moves_.data();
    double* __restrict factor_moves = factor_moves_.data();
    for (size_t b = 0, i = first; b < probes.size(); ++b, ++i) {
      const double weight = ascent_.scale() * weights_[i];
      const double factor = ascent_.intercept_factor() + probes[b].factor;
      const double* __restrict before = Of(before_, i).data();
      double* __restrict after = Of(after_, i).data();
      double* __restrict changes = Of(changes_, b).data();
      for (size_t k = 0; share < 1 && k < outputs(); ++k) {
        after[k] = before[k] + share * (after[k] - before[k]);
      }
      for (size_t k = 0; k < outputs(); ++k) {
        changes[k] = weight * (after[k] - before[k]);
        intercept_moves[k] += changes[k];
        factor_moves[k] += changes[k] * factor;
      }
    }
  }

  // The present run's part of a list.
  std::span<double> part(List& list) const { return std::span(list).first(rows_.size()); }
  std::span<double> wide_part(std::span<double> list) const { return Of(list, 0, rows_.size()); }

  // Sets `values_`, and weighs `after_`.
  void RecordLosses() {
    loss_.Values(part(labels_), wide_part(scores_), part(values_));
    sum_.set_weight(sum_.weight() + Totals(part(weights_)).sum);
    sum_.set_loss(sum_.loss() + Dot(part(weights_), values_));
    Weigh(part(weights_), wide_part(after_));
    balance_.Add(part(labels_), wide_part(after_));
  }

  void Record() {
    const size_t rows = rows_.size();
    for (size_t i = 0; i < rows; ++i) {
      std::ranges::copy(Of(after_, i), Of(slopes_, places_[i]).begin());
    }
    if (resting_ != nullptr) {
      resting_->Note({std::span(places_).first(rows), part(labels_), wide_part(scores_),
                      wide_part(before_), wide_part(after_)});
    }
    RecordLosses();
    FindSlacks(loss_, part(labels_), wide_part(scores_), wide_part(before_), part(values_),
               part(slacks_));
    Vectorised([&] {
      for (size_t i = 0; i < rows; ++i) {
        // About the loss's own curvature h where the penalty holds a score firmly, and 2.5 / q
        // where it does not. The rate is h / (1 + q h).
        const auto expect = [q = stiffness_[i], rates = Of(rates_, i)](size_t k) {
          return rates[k] / (1.1 - 0.7 * q * rates[k]);
        };
        curvatures_[i] = weights_[i] * SumOverOutputs(expect) / outputs();
      }
    });
    sum_.set_slack(sum_.slack() + Dot(part(weights_), slacks_));
    sum_.set_curvature(sum_.curvature() + Totals(part(curvatures_)).sum);
    diagonal_[0] += Dot(part(curvatures_), reaches_);
    diagonal_[1] += Dot(part(weights_), reaches_);
    visited_weight_ += Totals(part(weights_)).sum;
  }

  // How far a row's slope for each output has moved.
  auto Steps(size_t i) {
    return
        [after = Of(after_, i), before = Of(before_, i)](size_t k) { return after[k] - before[k]; };
  }

  template <class Term>
  double SumOverOutputs(Term term) const {
    return Several ? SumOver({0, outputs()}, term) : term(0);
  }

  const internal::Ascent& ascent_;
  const TaskContext& context_;
  const Loss& loss_;
  std::span<double> slopes_;
  RestingRows* resting_;  // May be null.
  internal::Sum sum_;
  std::span<double> moves_;
  MovingColumns columns_;
  std::span<double> diagonal_;
  double visited_weight_ = 0;
  Balance balance_;
  std::vector<double> intercept_moves_, factor_moves_;  // For each output.
  Random random_;

  std::vector<Block> blocks_;
  std::vector<size_t> first_rows_;
  std::vector<Visit> visits_;

  // Of the present run of visits.
  std::vector<RowPlace> rows_;
  std::array<size_t, kRunRows> places_{};  // In the shard.
  List labels_{}, weights_{}, stiffness_{}, reaches_{}, values_{}, slacks_{}, curvatures_{};
  std::vector<double> scores_, before_, after_, rates_;  // For each row and output.

  // Of the present batch.
  std::vector<double> changes_, batch_intercepts_, batch_factors_;
};

template <bool Several>
internal::Sum ClimbShard(const internal::Ascent& ascent, const TaskContext& context,
                         std::span<double> slopes, RestingRows* resting) {
  Climber<Several> climber(ascent, context, slopes, resting);
  const size_t groups = (context.shard.blocks().size() + kAscentBlocks - 1) / kAscentBlocks;
  for (size_t group = 0; group < groups && !context.stop.stop_requested(); ++group) {
    climber.Climb(group, groups);
  }
  return std::move(climber).Finish();
}

}  // namespace

absl::StatusOr<internal::Sum> RunAscent(const internal::Ascent& ascent,
                                        const internal::ShardInput& input,
                                        const TaskContext& context, internal::ShardOutput& output) {
  const PointShape shape = context.binding.shape;
  const std::span anchors = View(input.anchors());
  const size_t scores = context.shard.rows() * shape.outputs;
  if (View(ascent.intercepts()).size() != shape.outputs ||
      View(ascent.columns()).size() != AscentColumnSize(shape.outputs) * shape.features ||
      (!anchors.empty() && anchors.size() != scores) || scores > kLongestList ||
      (input.has_rests() && !CoversRows(input.rests(), scores))) {
    return MalformedTask();
  }
  const std::span slopes = Allocate(output.mutable_slopes(), scores);
  std::fill(std::ranges::copy(anchors, slopes.begin()).out, slopes.end(), 0);
  if (shape.outputs > 1) return ClimbShard<true>(ascent, context, slopes, nullptr);
  if (!HasFlatParts(context.binding.problem.loss().kind()))
    return ClimbShard<false>(ascent, context, slopes, nullptr);
  RestingRows resting(*context.binding.loss, scores, *output.mutable_rests() = input.rests());
  return ClimbShard<false>(ascent, context, slopes, &resting);
}

}  // namespace talweg
