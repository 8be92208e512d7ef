#include "server/rounds/answer_check.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "absl/container/fixed_array.h"
#include "common/base/ascends.h"
#include "common/link/binding.h"
#include "common/link/curvature_shape.h"
#include "common/link/rests.h"
#include "common/link/spans.h"
#include "server/rounds/crew.h"

namespace talweg {
namespace {

using internal::Task;

// A product of a few such numbers, summed over all rows, is still finite.
constexpr double kModerate = 1e30;

// With integers and no early exit, so that it is vectorised. Only the largest exponent carries into
// the sign.
bool AreFinite(std::span<const double> numbers) {
  constexpr uint64_t kExponent = uint64_t{0x7FF} << 52;
  uint64_t carries = 0;
  for (const double x : numbers) carries |= (std::bit_cast<uint64_t>(x) & kExponent) + (1ULL << 52);
  return carries >> 63 == 0;
}

template <class Range>
bool HasNan(const Range& numbers) {
  return std::ranges::any_of(numbers, [](double x) { return std::isnan(x); });
}

// Infinite if there is a NaN.
template <class Range>
double Magnitude(const Range& numbers) {
  double greatest = 0;
  for (const double x : numbers) greatest = std::max(greatest, std::abs(x));
  return HasNan(numbers) ? INFINITY : greatest;
}

bool IsFinite(const internal::Report& report) {
  const auto has_finite_sum = [](const internal::Partial& partial) {
    const internal::Sum& sum = partial.sum();
    // A slope outside the conjugate's domain has infinite slack.
    return std::isfinite(sum.weight() + sum.loss() + sum.smoothed_loss() + sum.squared_slopes() +
                         sum.curvature() + sum.drawn_terms() + sum.motion()) &&
           !std::isnan(sum.slack()) && AreFinite(View(sum.balance())) &&
           AreFinite(View(sum.vector())) && AreFinite(View(sum.diagonal())) &&
           AreFinite(View(sum.blocks()));
  };
  const auto is_finite = [](const internal::ShardOutput& output) {
    return AreFinite(View(output.gradient())) && AreFinite(View(output.slopes()));
  };
  return std::ranges::all_of(report.partials(), has_finite_sum) &&
         std::ranges::all_of(report.outputs(), is_finite);
}

bool HasSoundLabels(const internal::ShardSummary& summary) {
  const auto is_finite = [](const internal::Label& label) { return std::isfinite(label.number()); };
  return summary.labels_size() == summary.label_weights_size() &&
         std::ranges::all_of(summary.labels(), is_finite) && !HasNan(summary.label_weights()) &&
         (summary.rows() == 0 ||
          !HasNan(std::array{summary.weight(), summary.least_weight(), summary.greatest_weight(),
                             summary.greatest_target(), summary.greatest_offset(),
                             summary.greatest_norm(), summary.squared_norms()}));
}

bool IsSoundSummary(const internal::Load& load, const internal::ShardSummary& summary) {
  const internal::Dictionary& dictionary = summary.dictionary();
  const internal::DataLayout& layout = load.layout();
  const internal::BadRows& bad = summary.bad_rows();
  return HasSoundLabels(summary) && summary.rows() <= UINT32_MAX &&
         summary.keys_size() == summary.counts_size() && Ascends(summary.keys()) &&
         summary.columns_size() == layout.encoding().columns_size() &&
         dictionary.terms_size() == dictionary.keys_size() &&
         dictionary.lengths_size() == dictionary.keys_size() &&
         (bad.count() == 0 || bad.file() < static_cast<uint32_t>(layout.files_size()));
}

bool AreSoundRanks(const internal::Ranks& ranks) {
  return ranks.scores_size() == ranks.weights_size() && !HasNan(ranks.scores()) &&
         !HasNan(ranks.weights());
}

bool IsSoundSketch(const internal::Curvature& request, const internal::SketchRows& sketch) {
  const std::span ends = View(sketch.ends());
  const std::span places = PlacesOf(sketch);
  SketchPlace last_place = 0;
  for (const SketchPlace place : places) last_place = std::max(last_place, place);
  const auto ends_a_run = [](uint32_t end) { return end % kSketchRun == 0; };
  return request.has_sketch() && last_place < SketchWidth(request) &&
         places.size() == View(sketch.values()).size() && std::ranges::is_sorted(ends) &&
         std::ranges::all_of(ends, ends_a_run) && (ends.empty() || ends.back() == places.size());
}

// The inputs of the shards from `first` to `last`.
AnswerCheck::Inputs Between(AnswerCheck::Inputs inputs, uint64_t first, uint64_t last) {
  return {std::ranges::lower_bound(inputs, first, {}, &internal::ShardInput::shard),
          std::ranges::upper_bound(inputs, last, {}, &internal::ShardInput::shard)};
}

}  // namespace

void AnswerCheck::NoteSetup(const Task& task) {
  holds_out_ = task.focus().has_held_out();
  if (task.has_load()) pieces_ = task.load().pieces_size();
  if (!task.has_bind()) return;
  const internal::Bind& bind = task.bind();
  const std::unique_ptr loss = MakeLoss(bind.problem().loss(), bind.classes_size());
  loss_ = bind.problem().loss().kind();
  features_ = bind.keys_size();
  classes_ = bind.classes_size();
  outputs_ = loss->outputs();
  balance_size_ = outputs_ * (loss->couples_outputs() ? outputs_ : 2);
  // What stands in for a missing number adds to a row's norm.
  greatest_norm_ += Magnitude(bind.means()) * std::sqrt(bind.means_size());
}

void AnswerCheck::NoteLoaded(std::span<const internal::ShardOutput> outputs) {
  for (const internal::ShardOutput& output : outputs) {
    const internal::ShardSummary& summary = output.summary();
    rows_[output.shard()] = summary.rows();
    if (summary.rows() == 0) continue;
    greatest_norm_ = std::max(greatest_norm_, summary.greatest_norm());
    greatest_offset_ = std::max(greatest_offset_, summary.greatest_offset());
    data_is_moderate_ &= std::max({summary.greatest_weight(), 1 / summary.least_weight(),
                                   summary.greatest_target()}) < kModerate;
  }
}

const char* AnswerCheck::FaultOf(const Task& task, Inputs inputs, std::span<const uint32_t> shards,
                                 const internal::Report& report) const {
  if (!std::ranges::equal(report.outputs(), shards, {}, &internal::ShardOutput::shard)) {
    return "it is for other shards than were asked";
  }
  for (const internal::ShardOutput& output : report.outputs()) {
    const internal::ShardInput& input = Between(inputs, output.shard(), output.shard()).front();
    if (const char* fault = FaultOfOutput(task, input, output)) return fault;
  }
  if (const char* fault = FaultOfPartials(task, inputs, shards, report)) return fault;
  if (check_numbers_ && !IsFinite(report) && !CouldOverflow(task, inputs)) {
    return "it has a number that is not finite";
  }
  return nullptr;
}

const char* AnswerCheck::FaultOfPartials(const Task& task, Inputs inputs,
                                         std::span<const uint32_t> shards,
                                         const internal::Report& report) const {
  constexpr const char* kMiscounted = "its sums do not cover each of its shards once";
  if (IsSetup(task)) return report.partials().empty() ? nullptr : kMiscounted;
  absl::FixedArray<bool> covered(shards.size(), false);
  for (const internal::Partial& partial : report.partials()) {
    if (partial.level() > std::bit_width(rows_.size() - 1)) return kMiscounted;
    const uint64_t first = uint64_t{partial.index()} << partial.level();
    const uint64_t end = std::min(first + (uint64_t{1} << partial.level()), rows_.size());
    if (first >= end) return kMiscounted;
    size_t place = std::ranges::lower_bound(shards, first) - shards.begin();
    for (uint64_t shard = first; shard < end; ++shard, ++place) {
      if (place == shards.size() || shards[place] != shard || covered[place]) return kMiscounted;
      covered[place] = true;
    }
    const internal::Sum& sum = partial.sum();
    const auto has_no_rows = [](uint64_t rows) { return rows == 0; };
    const bool may_be_blank =
        holds_out_ || std::all_of(rows_.begin() + first, rows_.begin() + end, has_no_rows);
    if (may_be_blank && sum.ByteSizeLong() == 0) continue;
    if (!HasShape(task, Between(inputs, first, end - 1), sum)) return "a sum has the wrong length";
  }
  return std::ranges::count(covered, false) == 0 ? nullptr : kMiscounted;
}

const char* AnswerCheck::FaultOfTotal(const Task& task, Inputs inputs,
                                      const internal::Sum& sum) const {
  return HasShape(task, inputs, sum) ? nullptr : "a sum is missing";
}

bool AnswerCheck::HasShape(const Task& task, Inputs inputs, const internal::Sum& sum) const {
  const size_t features = task.columns().empty() ? features_ : task.columns_size();
  const size_t point = (features + 1) * outputs_;
  size_t vector = 0;
  size_t diagonal = 0;
  size_t blocks = 0;
  switch (task.kind_case()) {
    case Task::kSurvey:
      vector = 2 * (task.survey().shifts().empty() ? features : task.survey().shifts_size());
      break;
    case Task::kSweep:
      if (!task.sweep().skip_gradient()) vector = point;
      if (task.sweep().curvature().diagonal()) diagonal = point;
      if (task.sweep().has_curvature()) blocks = BlocksSize(task.sweep().curvature(), outputs_);
      break;
    case Task::kAscent:
      vector = point;
      diagonal = 2;
      break;
    case Task::kBatch:
      if (!task.batch().point().empty()) {
        vector = task.batch().loss_only() ? 0 : point;
      } else if (std::ranges::any_of(inputs, [](const auto& in) { return !in.rows().empty(); })) {
        vector = outputs_;
      }
      break;
    case Task::kLocalSteps:
      // Only the method knows the size of its first state.
      vector = task.local_steps().state().empty() ? std::max(sum.vector_size(), 1)
                                                  : task.local_steps().state_size();
      break;
    case Task::kCountSplit:
      vector = (task.count_split().ends_size() + 1) * classes_;
      break;
    case Task::kScore:
      vector = IsClassifier(loss_) ? 1 : 2;
      break;
    default:
      break;
  }
  return View(sum.vector()).size() == vector && View(sum.diagonal()).size() == diagonal &&
         View(sum.blocks()).size() == blocks &&
         View(sum.balance()).size() == (task.has_sweep() || task.has_ascent() ? balance_size_ : 0);
}

const char* AnswerCheck::FaultOfOutput(const Task& task, const internal::ShardInput& input,
                                       const internal::ShardOutput& output) const {
  const uint64_t rows = rows_[input.shard()];
  const auto unless = [](bool sound, const char* fault) { return sound ? nullptr : fault; };
  switch (task.kind_case()) {
    case Task::kLoad:
      return unless(IsSoundSummary(task.load(), output.summary()), "its summary is unsound");
    case Task::kDescribe: {
      const auto is_class = [&](const internal::Label& label) {
        return classes_ == 0 || (label.number() >= 0 && label.number() < classes_);
      };
      const internal::ShardSummary& summary = output.summary();
      return unless(HasSoundLabels(summary) && summary.rows() <= rows &&
                        std::ranges::all_of(summary.labels(), is_class),
                    "its summary is unsound");
    }
    case Task::kSweep:
    case Task::kAscent: {
      for (const internal::SketchRows& sketch : output.sketches()) {
        if (!IsSoundSketch(task.sweep().curvature(), sketch)) return "its sketch is unsound";
      }
      const size_t all = task.sweep().return_slopes() || task.has_ascent() ? rows * outputs_ : 0;
      const size_t size = output.slopes_size();
      if (output.has_rests() && !CoversRows(output.rests(), size)) {
        return "its rests have the wrong length";
      }
      return unless(holds_out_ ? size <= all : size == all, "its slopes have the wrong length");
    }
    case Task::kBatch: {
      const size_t size = input.weights().empty() ? 0 : input.weights_size() - outputs_;
      if (View(output.gradient()).size() != size) return "its gradient has the wrong length";
      uint32_t largest = 0;
      for (const uint32_t column : output.next_columns()) largest = std::max(largest, column);
      return unless(
          output.next_columns().empty() || (largest < features_ && !input.next_rows().empty()),
          "it names a column that the rows cannot have");
    }
    case Task::kFindFields:
      return unless(output.fields().size() == task.find_fields().columns(),
                    "its fields have the wrong length");
    case Task::kCensus: {
      double total = 0;
      for (const uint64_t count : output.piece_rows()) total += count;
      return unless(total == rows && View(output.piece_rows()).size() <= pieces_ / rows_.size() + 1,
                    "it counts other rows than were loaded");
    }
    case Task::kScore:
      return unless(output.ranks_size() == (IsClassifier(loss_) && outputs_ == 1 ? 2 : 0) &&
                        std::ranges::all_of(output.ranks(), AreSoundRanks),
                    "its ranks are unsound");
    default:
      return nullptr;
  }
}

bool AnswerCheck::CouldOverflow(const Task& task, Inputs inputs) const {
  // Steps on a shard may run away from any start.
  if (!data_is_moderate_ || task.has_local_steps() || task.has_ascent()) return true;
  const internal::Sweep& sweep = task.sweep();
  double weight = std::max(
      {Magnitude(sweep.point()), Magnitude(task.batch().point()), Magnitude(task.score().point())});
  double other = Magnitude(std::array{
      greatest_norm_, sweep.smoothing(), sweep.smoothing() > 0 ? 1 / sweep.smoothing() : 0,
      sweep.curvature().rate() > 0 ? 1 / sweep.curvature().rate() : 0, task.batch().factor(),
      Magnitude(sweep.scales()), Magnitude(sweep.curvature().shifts()),
      Magnitude(sweep.curvature().factor()), Magnitude(task.survey().shifts())});
  for (const internal::ShardInput& input : inputs) {
    weight = std::max(weight, Magnitude(input.weights()));
    other = std::max(other, Magnitude(input.anchors()));
  }
  const double score = weight * (1 + std::sqrt(features_) * greatest_norm_) + greatest_offset_;
  return !(other < kModerate &&
           score < (loss_ == v1::Loss::POISSON ? std::log(kModerate) : kModerate));
}

}  // namespace talweg
