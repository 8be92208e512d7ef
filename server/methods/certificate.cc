#include "server/methods/certificate.h"

#include <cmath>

#include "common/base/chunks.h"
#include "common/base/status.h"
#include "server/methods/balance.h"

namespace talweg {
namespace {

// The part g(w) + g*(s u) - s u.w of the gap, at the largest s that keeps it finite.
struct PenaltyGap {
  double gap;
  double scale;
};

// A sum over rows is exact only up to rounding, so within that much u may be taken at its best.
// Without this, no u would pass where it has to be exactly 0, nor beside a column of size 1e9.
double Tolerance(const Frame& frame, size_t column, double slope_size) {
  if (frame.spreads.empty()) return 0;
  return slope_size *
         (1e-11 * std::sqrt(frame.spreads[column]) + 1e-15 * std::abs(frame.shift(column)));
}

PenaltyGap PenaltyPart(const Objective& objective, std::span<const double> point,
                       const Evaluation& at, bool tolerant) {
  const MethodContext& context = objective.context();
  const Regularizer& regularizer = context.binding.regularizer;
  const size_t outputs = context.binding.shape.outputs;
  const std::span w = point.subspan(outputs);
  const std::span gradient = at.gradient().subspan(outputs);
  const Penalties penalties = regularizer.penalties();
  if (!tolerant && regularizer.is_ridge()) {
    const auto square = [=](size_t i) { return gradient[i] * gradient[i] / penalties.l2(i); };
    return {SumTerms(context.pool, 0, w.size(), square) / 2, 1};
  }
  std::vector<double> u(w.size());
  ForIndices(context.pool, 0, w.size(), [&](size_t i) {
    const double kink = w[i] == 0 ? 0 : std::copysign(penalties.l1(i), w[i]);
    const double off = -gradient[i] - kink;
    const double tolerance =
        tolerant ? Tolerance(objective.frame(), i / outputs, at.slope_size) : 0;
    u[i] = penalties.l2(i) * w[i] + kink + (off - std::clamp(off, -tolerance, tolerance));
  });
  const double scale = regularizer.FeasibleScale(u);
  return {regularizer.FenchelGap(w, u, scale), scale};
}

PenaltyGap PenaltyPart(const Objective& objective, std::span<const double> point,
                       const Evaluation& at) {
  const PenaltyGap strict = PenaltyPart(objective, point, at, false);
  if (!objective.frame().needs_tolerance) return strict;
  const PenaltyGap tolerant = PenaltyPart(objective, point, at, true);
  const auto total = [&](PenaltyGap part) { return part.gap + (1 - part.scale) * at.loss; };
  return total(tolerant) < total(strict) ? tolerant : strict;
}

// The rows' part is convex in the scale, and at 0 it is the loss.
double SlackBelow(const Evaluation& at, double scale) {
  return scale * at.slack + (1 - scale) * at.loss;
}

}  // namespace

GapEstimate EstimateGap(const Objective& objective, std::span<const double> point,
                        const Evaluation& at) {
  const Binding& binding = objective.context().binding;
  const auto [gap, scale] = PenaltyPart(objective, point, at);
  // Near the optimum a smooth loss's slack is of second order in 1 - scale.
  const double share = IsSmooth(binding.problem.loss().kind()) ? 1 - std::pow(1 - scale, 2) : scale;
  const bool level = !binding.shape.intercept || at.balanced;
  GapEstimate estimate{gap + SlackBelow(at, share), level && scale > 1 - 1e-15};
  if (level || binding.shape.outputs == 1) {
    estimate.support = {point[0], at.value - gap - SlackBelow(at, scale),
                        level ? 0 : scale * at.gradient()[0]};
  }
  return estimate;
}

absl::StatusOr<double> ProveGap(const Objective& objective, std::span<const double> point,
                                const Evaluation& at) {
  const Binding& binding = objective.context().binding;
  internal::Sweep request;

  std::vector<double> scales = BalancingScales(binding, View(at.sum.balance()));
  Evaluation balanced;
  if (binding.shape.intercept) {
    Assign(request.mutable_scales(), scales);
    ASSIGN_OR_RETURN(balanced, objective.Evaluate(point, at.smoothing, request));
  }
  const Evaluation& dual = binding.shape.intercept ? balanced : at;
  const auto [gap, scale] = PenaltyPart(objective, point, dual);
  double slack = SlackBelow(dual, scale);
  if (scale > 0 && slack - dual.slack > gap / 4 && scale < 1 - 1e-15) {
    for (double& group_scale : scales) group_scale *= scale;
    Assign(request.mutable_scales(), scales);
    request.set_skip_gradient(true);
    ASSIGN_OR_RETURN(const Evaluation shrunk, objective.Evaluate(point, at.smoothing, request));
    slack = shrunk.slack;
  }
  // 0 is always a lower bound. The comparison also discards a NaN.
  return gap + slack < at.value ? gap + slack : at.value;
}

// Rounding moves u by at most `drift`, which costs that times the norm of the optimum.
double RoundingAllowance(const MethodContext& context, const Evaluation& at) {
  const internal::ShardSummary& totals = context.data.totals;
  if (!totals.rounded() || at.slope_size == 0) return 0;
  const PointShape shape = context.binding.shape;
  const Regularizer& regularizer = context.binding.regularizer;
  const double drift =
      0x1p-24 * at.slope_size * std::sqrt(shape.outputs * totals.squared_norms() / totals.weight());
  double l2 = regularizer.l2();
  double l1 = regularizer.l1();
  for (size_t i = 0; regularizer.has_units() && i < shape.size() - shape.outputs; ++i) {
    l2 = std::min(l2, regularizer.penalties().l2(i));
    l1 = std::min(l1, regularizer.penalties().l1(i));
  }
  return drift * std::min({regularizer.MaxNorm(), std::sqrt(2 * at.value / l2), at.value / l1});
}

}  // namespace talweg
