#include "server/methods/auto/step_finder.h"

#include "common/base/chunks.h"

namespace talweg {

void StepFinder::SetMetric(Metric metric, bool accurate) {
  metric_ = std::move(metric);
  if (accurate) Forget();
}

void StepFinder::Record(std::span<const double> from, std::span<const double> to,
                        std::span<const double> gradient_from,
                        std::span<const double> gradient_to) {
  history_.Record(from, to, gradient_from, gradient_to,
                  context_.binding.regularizer.Ridge(multiplier_));
}

double StepFinder::Slope(std::span<const double> from, std::span<const double> to,
                         std::span<const double> gradient) const {
  const size_t outputs = context_.binding.shape.outputs;
  const Regularizer& regularizer = context_.binding.regularizer;
  const auto term = [=](Penalties penalties) {
    return [=](size_t i) {
      return gradient[i] * (to[i] - from[i]) +
             penalties.l1(i - outputs) * (std::abs(to[i]) - std::abs(from[i]));
    };
  };
  const double intercepts = SumOver({0, outputs}, term({0, 0, nullptr}));
  if (!regularizer.Binds(multiplier_) || !regularizer.SpendsBudget(from.subspan(outputs)) ||
      !regularizer.SpendsBudget(to.subspan(outputs))) {
    return intercepts + SumTerms(context_.pool, outputs, to.size(), term(regularizer.penalties()));
  }
  // Both ends spend the budget, but for rounding, which the multiplier's term cancels.
  return intercepts + SumTerms(context_.pool, outputs, to.size(), [&](size_t i) {
           const Prices prices = regularizer.PricesAt(i - outputs, multiplier_);
           return (gradient[i] + prices.tilt + prices.ridge * (to[i] + from[i]) / 2) *
                      (to[i] - from[i]) +
                  prices.l1 * (std::abs(to[i]) - std::abs(from[i]));
         });
}

Target StepFinder::Find(std::span<const double> w, std::span<const double> gradient, double boost) {
  if (history_.empty()) scale_ = 1;
  Target target;
  if (context_.binding.regularizer.is_smooth()) {
    target.point.assign(gradient.begin(), gradient.end());
    double* x = target.point.data();
    history_.Calibrate(*metric_, std::nullopt);
    history_.Solve(*metric_, std::nullopt, target.point);
    target.slope = -boost * SumTerms(context_.pool, 0, w.size(), [=](size_t i) {
      const double step = x[i];
      x[i] = w[i] - boost * step;
      return step * gradient[i];
    });
    return target;
  }
  target.point.resize(w.size());
  multiplier_ = metric_->Minimise(w, gradient, boost * scale_, multiplier_, target.point);
  target.slope = Slope(w, target.point, gradient);
  if (history_.empty()) return target;
  return Correct(w, gradient, target, boost).value_or(std::move(target));
}

std::optional<Target> StepFinder::Correct(std::span<const double> w,
                                          std::span<const double> gradient, const Target& plain,
                                          double boost) {
  const Regularizer& regularizer = context_.binding.regularizer;
  const PointShape shape = context_.binding.shape;
  const auto prices = [&](size_t i) {
    return regularizer.PricesAt(i - shape.outputs, multiplier_);
  };
  const std::vector<double>& p = plain.point;
  const auto range = [&](size_t i) { return regularizer.range(i - shape.outputs); };

  // On the face, F plus the multiplier's term is smooth.
  std::vector<uint32_t> face(w.size());
  size_t size = shape.intercept ? shape.outputs : 0;
  std::iota(face.begin(), face.begin() + size, 0);
  for (size_t i = shape.outputs; i < w.size(); ++i) {
    face[size] = i;  // Without a branch, which would be mispredicted half of the time.
    size += static_cast<size_t>(Regularizer::IsFree(p[i], range(i), prices(i)));
  }
  face.resize(size);
  std::vector<double> step(w.size());
  Target target{p};
  ForIndices(context_.pool, 0, face.size(), [&](size_t f) {
    const size_t i = face[f];
    step[i] = gradient[i] +
              (i >= shape.outputs ? prices(i).Slope(p[i]) + prices(i).ridge * (w[i] - p[i]) : 0);
  });
  scale_ = history_.Calibrate(*metric_, face);
  history_.Solve(*metric_, face, step);
  std::vector<double>& x = target.point;
  for (const size_t i : face) x[i] = w[i] - boost * step[i];

  const std::span weights_face = std::span(face).subspan(shape.intercept ? shape.outputs : 0);
  if (regularizer.Binds(multiplier_)) {
    // The multiplier was right for the plain step. Adjust it until this one meets the budget too.
    std::ranges::fill(step, 0);
    for (const size_t i : weights_face) step[i] = regularizer.Normal(p[i]);
    history_.Solve(*metric_, face, step);
    double rate = 0;
    double excess = 0;
    for (const size_t i : weights_face) {
      rate += regularizer.Normal(p[i]) * step[i];
      excess += regularizer.Normal(p[i]) * (x[i] - p[i]);
    }
    if (!(rate > 0)) return std::nullopt;
    for (const size_t i : face) x[i] -= excess / rate * step[i];
  }
  for (const size_t i : weights_face) {
    const Interval room = Regularizer::FaceRange(p[i], range(i), prices(i));
    const double clipped = std::clamp(x[i], room.lower, room.upper);
    // Correlated weights make up for each other, so clipping one spoils the step of a dense block.
    if (clipped != x[i] && metric_->tail_begin() == w.size()) return std::nullopt;
    x[i] = clipped;
  }
  if (regularizer.has_budget()) regularizer.PullInside(std::span(x).subspan(shape.outputs));
  target.slope = Slope(w, x, gradient);
  if (!(target.slope <= 0.1 * plain.slope)) return std::nullopt;
  return target;
}

}  // namespace talweg
