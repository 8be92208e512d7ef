#include "server/methods/auto/metric_keeper.h"

#include <bit>

#include "common/base/random.h"
#include "common/base/status.h"
#include "server/methods/auto/tail_factors.h"

namespace talweg {

MetricKeeper::MetricKeeper(const MethodContext& context)
    : context_(context),
      plan_(context),
      is_quadratic_(context.binding.problem.loss().kind() == v1::Loss::SQUARED),
      has_flat_parts_(HasFlatParts(context.binding.problem.loss().kind())),
      damping_(has_flat_parts_ ? 1e-3 : 0) {}

absl::Status MetricKeeper::FindGroups(const Objective& objective) {
  ASSIGN_OR_RETURN(groups_, FindTailGroups(objective, ScoreCurvature()));
  // The values of different fields are seldom independent.
  if (!groups_.empty()) plan_.WantSketch(context_);
  return absl::OkStatus();
}

// The Hessian moves with the objective, so it is measured again after a large fall, and otherwise
// as often as takes a small share of the time.
bool MetricKeeper::WantsNew(const Evaluation& at, double decrease) const {
  const double cost = plan_.cost();
  if (outgrown_) return true;
  if (accurate_ && is_quadratic_) return false;
  if (accurate_ && cost < 1) return true;
  if (plan_.is_complete() && (accurate_ || has_flat_parts_) &&
      (has_flat_parts_ ? 4 : 1) * (age_ + 1) >= cost)
    return true;
  const double fall =
      is_quadratic_ ? 0 : value_ / std::max(at.smoothed_value - decrease, 1e-300) - 1;
  return (fall > 0.05 && (age_ + 1) * (1 + 5 * fall) >= cost) || age_ >= 10 + 4 * cost;
}

internal::Curvature MetricKeeper::Request(const Objective& objective, uint32_t stride,
                                          uint64_t step) const {
  const double total = mean_curvature_ * context_.data.totals.weight() / stride;
  internal::Curvature request =
      plan_.Request(objective.frame(), total, stride, Random(context_.seed, step).Next());
  RequestTailFactors(objective, groups_, ScoreCurvature(), request);
  // So few rows may be curved that the sample has them all, and is worth its digits.
  if (has_flat_parts_) request.set_rough(false);
  return request;
}

// Steps that are so much too long show columns outside the block that go together.
void MetricKeeper::NoteScale(double scale) {
  if (scale < 0.25 && plan_.WantSketch(context_)) outgrown_ = true;
}

// A step cut short has met curvature that the metric lacks.
void MetricKeeper::NoteStep(double length) {
  if (length == 1) damping_ /= 8;
  if (length < 0.3) damping_ = std::min(std::max(damping_, 1e-10) * 3 / std::sqrt(length), 1e3);
}

void MetricKeeper::Update(const Objective& objective, const internal::Sweep& request,
                          Evaluation& at, StepFinder& finder) {
  NoteCurvature(at);
  ++age_;
  if (request.has_curvature()) Rebuild(objective, request, at, finder);
  if (request.stride() > 1) return;
  ++points_;
  // A long job has shown that it is worth a metric of half its cost so far. With kinks, the Hessian
  // changes too often for that.
  if (points_ >= 32 && std::has_single_bit(points_) && !plan_.is_complete() &&
      IsSmooth(context_.binding.problem.loss().kind()) && plan_.Widen(context_, points_ / 2.0)) {
    outgrown_ = true;
  }
}

void MetricKeeper::Rebuild(const Objective& objective, const internal::Sweep& request,
                           Evaluation& at, StepFinder& finder) {
  const bool rough = request.curvature().rough();
  const double damping = std::max({damping_, plan_.Damping(at.sum), rough ? 2e-6 : 0});
  Metric metric = Metric::Build(objective, request.curvature(), at, damping);
  accurate_ = !rough && plan_.IsAccurate(at.sum);
  finder.SetMetric(std::move(metric), accurate_);
  outgrown_ = false;
  age_ = 0;
  // A job that has not ended by now is a hard one, and worth a better Hessian.
  const int usual = plan_.has_sketch() ? 7 : plan_.is_complete() ? 5 : 4;
  if (request.stride() <= 1 && ++measurements_ >= usual && (!accurate_ || has_flat_parts_) &&
      at.sum.drawn_terms() > 0)
    plan_.Enlarge();
  value_ = at.smoothed_value;
  internal::Sum spent;  // Clearing a list would keep its memory.
  spent.mutable_blocks()->Swap(at.sum.mutable_blocks());
  spent.mutable_diagonal()->Swap(at.sum.mutable_diagonal());
}

}  // namespace talweg
