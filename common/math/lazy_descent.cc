#include "common/math/lazy_descent.h"

#include <algorithm>
#include <utility>

namespace talweg {
namespace {

// The sum cancels digits in proportion to 1 / scale.
constexpr double kLeastScale = 1e-5;

}  // namespace

LazyDescent::LazyDescent(v1::Method method, const Regularizer& regularizer, PointShape shape)
    : method_(std::move(method)),
      shape_(shape),
      l2_(regularizer.l2()),
      radius_(regularizer.l2_radius()),
      cells_(shape.size()) {}

template <class ForEach>
void LazyDescent::Advance(uint64_t t, std::span<const double> intercept_gradient,
                          ForEach for_each) {
  const double step = StepSize(method_, t);
  for (size_t k = 0; k < shape_.outputs && shape_.intercept; ++k) {
    cells_[k].rest += cells_[k].v;
    cells_[k].v -= step * intercept_gradient[k];
  }
  scale_sum_ += scale_;
  scale_ *= 1 - step * l2_;
  double steepest = 0;
  if (std::isfinite(radius_)) {
    for_each([&](size_t /*i*/, double slope) { steepest = std::max(steepest, std::abs(slope)); });
  }
  // A step far out of the ball would swamp the sum before the projection shrinks the scale.
  if (!(scale_ >= kLeastScale) || step * steepest * kLeastScale > scale_ * radius_) Fold();

  const double rate = -step / scale_;
  const double scale_sum = scale_sum_;
  Cell* weights = &cells_[0] + shape_.outputs;
  double growth = 0;
  for_each([&](size_t i, double gradient) {
    const double change = rate * gradient;
    const Cell cell = weights[i];
    weights[i] = {cell.v + change, cell.rest - scale_sum * change};
    if (std::isfinite(radius_)) growth += change * (2 * cell.v + change);
  });
  squared_norm_ += growth;
  const double norm = scale_ * std::sqrt(std::max(squared_norm_, 0.0));
  if (norm > radius_) scale_ *= radius_ / norm;
}

void LazyDescent::StartAt(std::span<const double> point) {
  for (size_t i = 0; i < cells_.size(); ++i) cells_[i].v = point[i];
  Fold();
}

void LazyDescent::Step(uint64_t t, const SparseGradient& gradient) {
  const size_t outputs = shape_.outputs;
  Advance(t, gradient.intercept, [&](auto visit) {
    const double* value = gradient.values.data();
    if (outputs == 1) {
      for (const size_t column : gradient.columns) visit(column, *value++);
      return;
    }
    for (const size_t column : gradient.columns) {
      for (size_t k = 0; k < outputs; ++k) visit(column * outputs + k, *value++);
    }
  });
}

void LazyDescent::Step(uint64_t t, std::span<const double> gradient) {
  const auto weights = gradient.subspan(shape_.outputs);
  Advance(t, gradient, [&](auto visit) {
    for (size_t i = 0; i < weights.size(); ++i) visit(i, weights[i]);
  });
}

void LazyDescent::Lookup(std::span<const uint32_t> columns, std::span<double> out) const {
  constexpr size_t kAhead = 128;
  const size_t outputs = shape_.outputs;
  const double scale = scale_;
  for (size_t k = 0; k < outputs; ++k) {
    out[k] = cells_[k].v;
    const Cell* cells = cells_.data() + outputs + k;
    for (size_t e = 0; e < columns.size(); ++e) {
      __builtin_prefetch(cells + columns[std::min(e + kAhead, columns.size() - 1)] * outputs);
      out[(e + 1) * outputs + k] = scale * cells[columns[e] * outputs].v;
    }
  }
}

template <class Visit>
void LazyDescent::Unfold(Visit visit) const {
  for (size_t k = 0; k < shape_.outputs; ++k) visit(k, cells_[k].v, cells_[k].rest);
  const double scale = scale_;
  const double scale_sum = scale_sum_;
  for (size_t i = shape_.outputs; i < cells_.size(); ++i) {
    visit(i, scale * cells_[i].v, cells_[i].rest + scale_sum * cells_[i].v);
  }
}

void LazyDescent::Fold() {
  squared_norm_ = 0;
  Unfold([&](size_t i, double weight, double sum) {
    cells_[i] = {weight, sum};
    if (i >= shape_.outputs) squared_norm_ += weight * weight;
  });
  scale_ = 1;
  scale_sum_ = 0;
}

void LazyDescent::Current(std::span<double> point) const {
  Unfold([&](size_t i, double weight, double /*sum*/) { point[i] = weight; });
}

void LazyDescent::Sum(std::span<double> point) const {
  Unfold([&](size_t i, double /*weight*/, double sum) { point[i] = sum; });
}

void LazyDescent::Save(double factor, std::span<double> state) const {
  Unfold([&](size_t i, double weight, double sum) {
    state[2 * i] = factor * weight;
    state[2 * i + 1] = factor * sum;
  });
}

void LazyDescent::Restore(std::span<const double> state) {
  for (size_t i = 0; i < cells_.size(); ++i) cells_[i] = {state[2 * i], state[2 * i + 1]};
  scale_ = 1;
  scale_sum_ = 0;
  if (std::isfinite(radius_)) Fold();
}

}  // namespace talweg
