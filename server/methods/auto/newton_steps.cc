#include "server/methods/auto/newton_steps.h"

#include "common/base/chunks.h"
#include "common/base/status.h"
#include "server/methods/auto/line_search.h"

namespace talweg {

void NewtonSteps::Start(const Evaluation& glance) {
  first_value_ = glance.smoothed_value;
  keeper_.NoteCurvature(glance);
}

absl::StatusOr<NewtonSteps::Visit> NewtonSteps::Evaluate(const Stage& stage, SharedPoint point,
                                                         bool with_curvature) const {
  Visit visit{std::move(point)};
  visit.request.set_stride(stage.stride);
  visit.request.set_return_slopes(stage.return_slopes);
  if (with_curvature) {
    *visit.request.mutable_curvature() = keeper_.Request(stage.objective, stage.stride, stage.step);
  }
  ASSIGN_OR_RETURN(visit.at,
                   stage.objective.Evaluate(*visit.point, stage.smoothing, visit.request));
  return visit;
}

void NewtonSteps::Arrive(const Objective& objective, Visit& visit) {
  keeper_.Update(objective, visit.request, visit.at, finder_);
}

Target NewtonSteps::Find(std::span<const double> point, const Evaluation& at) {
  Target target = finder_.Find(point, at.gradient(), boost_);
  keeper_.NoteScale(finder_.history().scale());
  return target;
}

SharedPoint NewtonSteps::FindShorterGradient(std::span<const double> point, const Evaluation& at,
                                             double share) const {
  std::vector<double> mix(point.begin(), point.end());
  const double left = finder_.history().ShortenGradient(at.gradient(), mix);
  return left <= share ? Share(std::move(mix)) : nullptr;
}

// With no history yet, the metric misses most correlations and its step may be far too long.
// A parabola through two glances tells, for less than a failed sweep.
void NewtonSteps::Scout(std::span<const double> point, const Evaluation& glance,
                        Target& target) const {
  const double best = -target.slope / (2 * (glance.smoothed_value - first_value_ - target.slope));
  if (!(best > 0 && best < 0.6)) return;
  const double length = std::max(best, 0.1);
  target = {Between(point, target.point, length), length * target.slope};
}

absl::StatusOr<std::optional<NewtonSteps::Visit>> NewtonSteps::Search(const Stage& stage,
                                                                      std::span<const double> point,
                                                                      const Evaluation& at,
                                                                      Target target) {
  const bool refresh = keeper_.WantsNew(at, -target.slope / 2);
  const SharedPoint end = Share(std::move(target.point));
  Visit visit;
  double slope = 0;
  const auto evaluate = [&](double length) -> absl::StatusOr<LinePoint> {
    visit = {};
    ASSIGN_OR_RETURN(visit, Evaluate(stage, length == 1 ? end : Share(Between(point, *end, length)),
                                     refresh && (length == 1 || keeper_.plan().cost() < 3)));
    slope = finder_.Slope(point, *end, visit.at.gradient());
    return LinePoint{visit.at.smoothed_value, slope};
  };
  ASSIGN_OR_RETURN(const std::optional length,
                   SearchLine({at.smoothed_value, target.slope}, evaluate));
  if (!length) return std::nullopt;

  keeper_.NoteStep(*length);
  AdaptBoost(stage.objective.context().binding, *length, slope < 0.3 * target.slope);
  finder_.Record(point, *visit.point, at.gradient(), visit.at.gradient());
  return visit;
}

void NewtonSteps::AdaptBoost(const Binding& binding, double length, bool ends_steep) {
  if (binding.regularizer.l1() > 0 && IsSmooth(binding.problem.loss().kind()) &&
      !keeper_.plan().is_complete()) {
    // A step that is cut afterwards takes no weight to 0, so the next had better start short.
    boost_ = std::clamp(2 * length * boost_, 0.05, 1.0);
    return;
  }
  // A Newton step that ends steep was too short, as it always is far up an exponential.
  const bool too_short = length == 1 && ends_steep && keeper_.is_accurate();
  boost_ = too_short ? std::min(2 * boost_, 1e6) : 1;
}

void NewtonSteps::Forget() {
  boost_ = 1;
  finder_.Forget();
}

std::vector<double> NewtonSteps::Between(std::span<const double> from, std::span<const double> to,
                                         double share) const {
  std::vector<double> x(from.size());
  ForIndices(pool_, 0, x.size(), [&](size_t i) { x[i] = from[i] + share * (to[i] - from[i]); });
  return x;
}

}  // namespace talweg
