#include "server/methods/auto/primal_dual.h"

#include <cmath>

#include "common/base/chunks.h"
#include "common/base/status.h"
#include "server/methods/certificate.h"

namespace talweg {
namespace {

constexpr uint64_t kStepsPerCandidate = 32;
constexpr double kCouplingMargin = 1.3;

double MeanSquaredDistance(const Slopes& from, const Slopes& to) {
  double sum = 0;
  size_t count = 0;
  for (size_t shard = 0; shard < from->size(); ++shard) {
    const std::span a = View((*from)[shard].slopes());
    const std::span b = View((*to)[shard].slopes());
    sum += SumOver({0, a.size()}, [=](size_t i) { return (a[i] - b[i]) * (a[i] - b[i]); });
    count += a.size();
  }
  return sum / count;
}

}  // namespace

PrimalDual::PrimalDual(const Objective& objective) : objective_(objective) {
  const std::vector<double>& spreads = objective.frame().spreads;
  const size_t outputs = objective.context().binding.shape.outputs;
  const double least = objective.frame().LeastSpread();
  metric_.assign(outputs, 1);
  for (const double spread : spreads)
    metric_.insert(metric_.end(), outputs, std::max({spread, least, 1e-200}));
}

void PrimalDual::Start(const SharedPoint& point, const Evaluation& at) {
  width_ = first_width_ = at.smoothing.width;
  Restart({point, at.slopes, objective_.LossGradient(*point, at)});
}

absl::StatusOr<Evaluation> PrimalDual::Sweep(std::span<const double> point, Slopes anchors) const {
  internal::Sweep request;
  request.set_return_slopes(true);
  return objective_.Evaluate(point, {width_, std::move(anchors)}, std::move(request));
}

absl::StatusOr<std::optional<PrimalDual::Candidate>> PrimalDual::Step() {
  ASSIGN_OR_RETURN(Evaluation at, Sweep(*current_.point, current_.slopes));
  if (std::isinf(at.value)) return BadInput("the loss overflows; check the scale of the values");
  const double slopes_motion = at.sum.motion() / at.sum.weight();
  std::vector gradient = objective_.LossGradient(*current_.point, at);
  std::vector<double> point(metric_.size());
  Motion motion = MoveWeights(gradient, point);

  // The coupling cannot exceed the number of columns. Below 1e-12 a motion may be rounding.
  const bool measurable = slopes_motion > 1e-24 * at.slope_size * at.slope_size;
  const double coupling =
      measurable ? std::min<double>(motion.gradient / slopes_motion, metric_.size()) : 0;
  seen_coupling_ = std::max(seen_coupling_, coupling);
  const bool too_long = coupling > coupling_;
  if (too_long) {
    coupling_ = kCouplingMargin * coupling;
    motion = MoveWeights(gradient, point);
  }
  Iterate next{Share(std::move(point)), at.slopes, std::move(gradient)};

  // An origin lies in X, so the step from there has evaluated a candidate.
  std::optional<Candidate> candidate;
  if (++unseen_ >= (run_ == 0 ? kStepsPerCandidate / 4 : kStepsPerCandidate)) {
    unseen_ = 0;
    candidate = {run_ == 0 ? current_.point : next.point, std::move(at)};
    if (run_ > 0) {
      ASSIGN_OR_RETURN(candidate->at, Sweep(*next.point, next.slopes));
    }
    NoteGap(*candidate);
  }

  // The step's squared length, in the norm in which it never grows.
  const double residual =
      width_ * slopes_motion + coupling_ / width_ * motion.weights + 2 * motion.product;
  if (run_ == 0) first_residual_ = residual;
  const bool rose = residual > std::exchange(last_residual_, residual);
  const bool spent = residual < (rose ? 0.64 : 0.04) * first_residual_ || run_ > 0.2 * steps_;
  ++steps_;
  if (!too_long && (run_ == 0 || !spent)) {
    Reflect(next);
    return candidate;
  }
  if (run_ > (too_long ? 30 : 5)) Rebalance(next);
  if (!too_long) coupling_ = std::max({kCouplingMargin * seen_coupling_, 0.8 * coupling_, 0.1});
  Restart(std::move(next));
  return candidate;
}

PrimalDual::Motion PrimalDual::MoveWeights(std::span<const double> gradient,
                                           std::span<double> point) const {
  const MethodContext& context = objective_.context();
  const Regularizer& regularizer = context.binding.regularizer;
  const size_t outputs = context.binding.shape.outputs;
  const std::span<const double> from = *current_.point;
  const std::span<const double> before = current_.gradient;
  const std::span<const double> metric = metric_;
  const double step = width_ / coupling_;
  ForIndices(context.pool, 0, point.size(), [=](size_t i) {
    point[i] = from[i] - step * (2 * gradient[i] - before[i]) / metric[i];
  });
  // The L2 term stiffens the metric, and draws the weights towards 0.
  const std::span weights = point.subspan(outputs);
  std::vector<double> stiff(regularizer.l2() > 0 ? weights.size() : 0);
  for (size_t i = 0; i < stiff.size(); ++i) {
    stiff[i] = metric[outputs + i] + step * regularizer.penalties().l2(i);
    weights[i] *= metric[outputs + i] / stiff[i];
  }
  regularizer.Prox(weights, step, stiff.empty() ? metric.subspan(outputs) : stiff);
  return SumChunks(context.pool, 0, point.size(), [=](Chunk chunk) {
    Motion motion;
    for (size_t i = chunk.begin; i < chunk.end; ++i) {
      const double move = point[i] - from[i];
      if (move == 0) continue;
      const double change = gradient[i] - before[i];
      motion = motion + Motion{metric[i] * move * move, change * change / metric[i], move * change};
    }
    return motion;
  });
}

void PrimalDual::Restart(Iterate from) {
  origin_ = current_ = std::move(from);
  seen_coupling_ = 0;
  run_ = 0;
}

// The rows' part of the gap grows with the width, and the penalties' part falls with it.
void PrimalDual::NoteGap(const Candidate& candidate) {
  const double rows = candidate.at.slack;
  const double rest = EstimateGap(objective_, *candidate.point, candidate.at).gap - rows;
  if (!(rows > 0 && rest > 0)) return;
  lean_ += 0.3 * (std::clamp(std::log(rest / rows), -4.0, 4.0) - lean_);
}

// Steps are best where the weights and the slopes have equally far to go. The last run tells.
// They lean towards the side that keeps the gap open.
void PrimalDual::Rebalance(const Iterate& next) {
  const MethodContext& context = objective_.context();
  const double weights = SumTerms(context.pool, 0, metric_.size(), [&](size_t i) {
    return metric_[i] * std::pow((*next.point)[i] - (*origin_.point)[i], 2);
  });
  const double slopes =
      context.binding.shape.outputs * MeanSquaredDistance(origin_.slopes, next.slopes);
  if (!(weights > 0 && slopes > 0)) return;
  const double balanced = std::sqrt(coupling_ * weights / slopes) * std::exp(lean_ / 4);
  width_ *= std::clamp(std::sqrt(balanced / width_), 0.1, 10.0);
  width_ = std::clamp(width_, 1e-9 * first_width_, 1e9 * first_width_);
}

void PrimalDual::Reflect(const Iterate& next) {
  ThreadPool& pool = objective_.context().pool;
  const double back = 1.0 / (++run_ + 1);
  const auto reflect = [&](std::span<const double> origin, std::span<const double> from,
                           std::span<const double> to, std::span<double> result) {
    ForIndices(pool, 0, result.size(), [=](size_t i) {
      result[i] = back * origin[i] + (1 - back) * (2 * to[i] - from[i]);
    });
  };
  reflect(origin_.gradient, current_.gradient, next.gradient, current_.gradient);
  std::vector<double> point(metric_.size());
  reflect(*origin_.point, *current_.point, *next.point, point);
  current_.point = Share(std::move(point));

  auto slopes = std::make_shared<std::vector<internal::ShardOutput>>(next.slopes->size());
  for (size_t shard = 0; shard < slopes->size(); ++shard) {
    const auto of = [=](const Iterate& iterate) { return View((*iterate.slopes)[shard].slopes()); };
    reflect(of(origin_), of(current_), of(next),
            Allocate((*slopes)[shard].mutable_slopes(), of(next).size()));
  }
  current_.slopes = std::move(slopes);
}

}  // namespace talweg
