#include "server/methods/auto/large_columns.h"

#include <cmath>
#include <utility>

#include "common/base/chunks.h"
#include "server/methods/certificate.h"

namespace talweg {
namespace {

// Each step factorises a matrix of them and the intercepts.
constexpr size_t kMostWeights = 512;
// Steps overshoot while the matrix is being corrected.
constexpr int kMostIdleSteps = 4;

// Those that are larger than a column of 2s.
std::vector<uint32_t> FindLargeColumns(const Frame& frame) {
  std::vector<uint32_t> columns;
  for (uint32_t j = 0; j < frame.spreads.size() && columns.size() <= kMostWeights; ++j) {
    if (frame.spreads[j] > 4) columns.push_back(j);
  }
  return columns;
}

// Their places in the point, but for the weights that an L1 penalty holds at 0.
std::vector<uint32_t> FreeWeights(const Binding& binding, std::span<const uint32_t> columns,
                                  std::span<const double> point) {
  std::vector<uint32_t> places;
  for (const size_t j : columns) {
    for (size_t i = (j + 1) * binding.shape.outputs; i < (j + 2) * binding.shape.outputs; ++i) {
      if (point[i] != 0 || binding.regularizer.l1() == 0) places.push_back(i);
    }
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
  // Looking costs a few passes over the point, which are wasted while F still falls fast.
  const bool falls = std::exchange(value_, at.value) - at.value > 100 * aim;
  if (steps == 0 && (falls || --pause_ >= 0)) return nullptr;
  // With units, the gap is no longer in the data's own.
  if (regularizer.is_constrained() || regularizer.has_units() || !regularizer.holds_weights()) {
    return nullptr;
  }
  if (!columns_) columns_ = FindLargeColumns(objective.frame());
  if (columns_->size() * shape.outputs > kMostWeights) return nullptr;
  std::vector places = FreeWeights(objective.context().binding, *columns_, point);
  if (places.empty()) return nullptr;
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
    patience_ = {};
    pause_ = runs_++;  // If it fails, so may the next.
  } else {
    if (slopes.size() != slopes_.size() || patience_.Note(Dot(slopes, slopes)) > kMostIdleSteps)
      return nullptr;
    Learn(slopes);
  }
  steps_ = steps + 1;
  step_ = slopes_ = slopes;
  Cholesky(hessian_, places.size()).Solve(step_);
  std::vector step = step_;
  metric.CentreClasses(step);
  std::vector<double> moved(point.begin(), point.end());
  for (size_t a = 0; a < places.size(); ++a) moved[places[a]] -= step[a];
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
