#include "server/methods/auto/large_columns.h"

#include <cmath>
#include <utility>

#include "common/base/chunks.h"
#include "server/methods/certificate.h"

namespace talweg {
namespace {

// Each step factorises a matrix of this order.
constexpr size_t kMostWeights = 512;

// The places in the point of the dense block's columns that are larger than a column of 2s, but for
// the weights that an L1 penalty holds at 0.
std::vector<uint32_t> FindLargeWeights(const Objective& objective, std::span<const double> point) {
  const Binding& binding = objective.context().binding;
  const size_t outputs = binding.shape.outputs;
  const Frame& frame = objective.frame();
  std::vector<uint32_t> places;
  for (size_t i = outputs; i < (1 + frame.shifts.size()) * outputs; ++i) {
    const bool held = point[i] == 0 && binding.regularizer.l1() > 0;
    if (frame.spreads[i / outputs - 1] > 4 && !held) places.push_back(i);
  }
  return places;
}

}  // namespace

SharedPoint LargeColumns::Step(const Objective& objective, const Metric& metric,
                               std::span<const double> point, const Evaluation& at, double gap,
                               double aim) {
  const Regularizer& regularizer = objective.context().binding.regularizer;
  const PointShape shape = objective.context().binding.shape;
  const int steps = std::exchange(steps_, 0);
  // With units, the gap is no longer in the data's own.
  if (regularizer.is_constrained() || regularizer.has_units() || !regularizer.holds_weights()) {
    return nullptr;
  }
  std::vector places = FindLargeWeights(objective, point);
  if (places.empty() || places.size() > kMostWeights) return nullptr;
  // Slopes that have to be balanced first would stir the columns up again.
  for (uint32_t k = shape.intercept ? shape.outputs : 0; k-- > 0;) places.insert(places.begin(), k);

  Evaluation settled = at;
  std::vector<double> slopes;
  for (const size_t i : places) {
    const double kink = i < shape.outputs ? 0 : std::copysign(regularizer.l1(), point[i]);
    slopes.push_back(std::exchange(Edit(settled.sum.mutable_vector())[i], -kink) + kink);
  }
  const double rest = EstimateGap(objective, point, settled).gap;
  if (gap - rest < 0.01 * aim) return nullptr;
  if (steps == 0) {
    if (!(rest < 0.9 * aim)) return nullptr;
    hessian_ = metric.Among(places);
  } else {
    // The first steps of a run may overshoot.
    const bool helps = steps < 3 || Dot(slopes, slopes) < Dot(slopes_, slopes_) / 2;
    if (!helps || slopes.size() != slopes_.size()) return nullptr;
    Learn(slopes);
  }
  steps_ = steps + 1;
  step_ = slopes_ = slopes;
  Cholesky(hessian_, places.size()).Solve(step_);
  std::vector<double> moved(point.begin(), point.end());
  for (size_t a = 0; a < places.size(); ++a) moved[places[a]] -= step_[a];
  return Share(std::move(moved));
}

void LargeColumns::Learn(std::span<const double> slopes) {
  const size_t order = slopes.size();
  std::vector<double> fall(order);
  for (size_t a = 0; a < order; ++a) fall[a] = slopes_[a] - slopes[a];
  const double expected = Dot(step_, slopes_);
  const double found = Dot(step_, fall);
  if (!(expected > 0 && found > 0)) return;
  for (size_t a = 0; a < order; ++a) {
    for (size_t b = 0; b < order; ++b) {
      hessian_[a * PaddedOrder(order) + b] +=
          fall[a] * fall[b] / found - slopes_[a] * slopes_[b] / expected;
    }
  }
}

}  // namespace talweg
