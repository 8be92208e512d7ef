#include "common/math/dense_descent.h"

#include <utility>

namespace talweg {
namespace {

size_t Moments(v1::Method::Kind kind) {
  if (IsPlain(kind)) return 0;
  return kind == v1::Method::ADAM ? 2 : 1;
}

}  // namespace

DenseDescent::DenseDescent(v1::Method method, const Regularizer& regularizer, PointShape shape)
    : method_(std::move(method)),
      regularizer_(regularizer),
      shape_(shape),
      state_((2 + Moments(method_.kind())) * shape.size()),
      direction_(shape.size()) {
  regularizer_.Project(Part(0).subspan(shape_.outputs));
}

std::span<double> DenseDescent::Part(size_t index) {
  return std::span(state_).subspan(index * shape_.size(), shape_.size());
}

void DenseDescent::StartAt(std::span<const double> point) {
  std::ranges::copy(point, state_.begin());
}

void DenseDescent::Step(uint64_t t, const SparseGradient& gradient) {
  std::ranges::fill(direction_, 0);
  gradient.AddTo(direction_);
  Advance(t);
}

void DenseDescent::Step(uint64_t t, std::span<const double> gradient) {
  std::ranges::copy(gradient, direction_.begin());
  Advance(t);
}

void DenseDescent::ApplyRule(uint64_t t) {
  if (Moments(method_.kind()) == 0) return;
  const std::span g(direction_);
  const std::span moment = Part(2);
  const auto adapt = [&](double keep, double add, double correction, double epsilon) {
    metric_.resize(g.size());
    for (size_t i = 0; i < g.size(); ++i) {
      moment[i] = keep * moment[i] + add * g[i] * g[i];
      metric_[i] = std::sqrt(moment[i] * correction) + epsilon;
    }
  };
  switch (method_.kind()) {
    case v1::Method::MOMENTUM:
      for (size_t i = 0; i < g.size(); ++i) g[i] = moment[i] = 0.9 * moment[i] + g[i];
      return;
    case v1::Method::NESTEROV:
      for (size_t i = 0; i < g.size(); ++i) g[i] += 0.9 * (moment[i] = 0.9 * moment[i] + g[i]);
      return;
    case v1::Method::ADAGRAD:
      adapt(1, 1, 1, 1e-10);
      break;
    case v1::Method::RMSPROP:
      adapt(0.99, 0.01, 1, 1e-8);
      break;
    default: {
      adapt(0.999, 0.001, 1 / (1 - std::pow(0.999, t)), 1e-8);
      const std::span mean = Part(3);
      const double correction = 1 / (1 - std::pow(0.9, t));
      for (size_t i = 0; i < g.size(); ++i) {
        mean[i] = 0.9 * mean[i] + 0.1 * g[i];
        g[i] = mean[i] * correction;
      }
    }
  }
  for (size_t i = 0; i < g.size(); ++i) g[i] /= metric_[i];
}

void DenseDescent::Advance(uint64_t t) {
  const size_t outputs = shape_.outputs;
  const std::span point = Part(0);
  const std::span sum = Part(1);
  if (!shape_.intercept) std::fill_n(direction_.begin(), outputs, 0);
  const Penalties penalties = regularizer_.penalties();
  for (size_t i = outputs; i < point.size(); ++i) {
    direction_[i] += penalties.l2(i - outputs) * point[i];
  }
  ApplyRule(t);
  const double step = StepSize(method_, t);
  for (size_t i = 0; i < point.size(); ++i) {
    sum[i] += point[i];
    point[i] -= step * direction_[i];
  }
  // An adaptive rule must project in its own metric, or it settles on a point that is not optimal.
  if (metric_.empty()) {
    regularizer_.Prox(point.subspan(outputs), step);
  } else {
    regularizer_.Prox(point.subspan(outputs), step, std::span(metric_).subspan(outputs));
  }
}

void DenseDescent::Lookup(std::span<const uint32_t> columns, std::span<double> out) const {
  LookupIn(state_, shape_.outputs, columns, out);
}

void DenseDescent::Current(std::span<double> point) const {
  std::copy_n(state_.begin(), shape_.size(), point.begin());
}

void DenseDescent::Sum(std::span<double> point) const {
  std::copy_n(&state_[shape_.size()], shape_.size(), point.begin());
}

void DenseDescent::Save(double factor, std::span<double> state) const {
  for (size_t i = 0; i < state_.size(); ++i) state[i] = factor * state_[i];
}

void DenseDescent::Restore(std::span<const double> state) {
  std::ranges::copy(state, state_.begin());
}

}  // namespace talweg
