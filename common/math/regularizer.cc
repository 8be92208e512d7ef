#include "common/math/regularizer.h"

#include <utility>

#include "common/base/chunks.h"

namespace talweg {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

double Square(double x) { return x * x; }

template <class T>
std::vector<T> ForEachOutput(std::span<const T> for_features, size_t outputs) {
  std::vector<T> for_weights;
  for (const T& value : for_features) for_weights.insert(for_weights.end(), outputs, value);
  return for_weights;
}

template <class T>
std::vector<T> Pick(const std::vector<T>& for_weights, std::span<const uint32_t> features,
                    size_t outputs) {
  std::vector<T> picked;
  for (size_t f = 0; f < features.size() && !for_weights.empty(); ++f) {
    picked.insert(picked.end(), outputs, for_weights[features[f] * outputs]);
  }
  return picked;
}

}  // namespace

Regularizer::Regularizer(const v1::Problem& problem, std::span<const Interval> ranges,
                         size_t features, size_t outputs, std::span<const double> units)
    : l2_(problem.l2()),
      l1_(problem.l1()),
      size_(problem.constraint().size()),
      ranges_(ForEachOutput(ranges, outputs)),
      units_(ForEachOutput(units, outputs)),
      greatest_unit_(units.empty() ? 1 : std::ranges::max(units)),
      weights_(features * outputs) {
  const v1::Constraint& set = problem.constraint();
  if (set.kind() == v1::Constraint::L2_BALL) budget_ = Budget::kL2;
  if (set.kind() == v1::Constraint::L1_BALL) budget_ = Budget::kL1;
  if (set.kind() == v1::Constraint::SIMPLEX) budget_ = Budget::kSum;
  if (set.kind() == v1::Constraint::BOX) range_ = {set.lower(), set.upper()};
  if (set.kind() == v1::Constraint::NONNEG || budget_ == Budget::kSum) range_.lower = 0;
  const auto limits = [](Interval r) { return r.lower > -kInfinity || r.upper < kInfinity; };
  boxed_ = limits(range_) || std::ranges::any_of(ranges_, limits);
}

Regularizer Regularizer::Narrow(std::span<const uint32_t> features, size_t outputs) const {
  Regularizer narrow = *this;
  narrow.ranges_ = Pick(ranges_, features, outputs);
  narrow.units_ = Pick(units_, features, outputs);
  narrow.weights_ = features.size() * outputs;
  return narrow;
}

double Regularizer::l2_radius() const { return budget_ == Budget::kL2 ? size_ : kInfinity; }

double Regularizer::MaxNorm() const {
  if (has_budget()) return size_;
  if (!boxed_) return kInfinity;
  double sum = 0;
  for (size_t i = 0; i < weights_; ++i) sum += Square(std::max(-range(i).lower, range(i).upper));
  return std::sqrt(sum);
}

double Regularizer::MaxDistanceFromStart() const {
  if (budget_ == Budget::kSum) return size_ * std::sqrt(1 - 1.0 / weights_);
  if (!boxed_) return MaxNorm();
  double sum = 0;
  for (size_t i = 0; i < weights_; ++i) {
    const auto [lower, upper] = range(i);
    const double start = std::clamp(0.0, lower, upper);
    sum += Square(std::max(start - lower, upper - start));
  }
  return std::sqrt(sum);
}

double Regularizer::Penalty(std::span<const double> w, size_t first) const {
  const Penalties each = penalties();
  return SumOver({0, w.size()}, [=](size_t i) {
    return std::abs(w[i]) * (each.l2(first + i) / 2 * std::abs(w[i]) + each.l1(first + i));
  });
}

double Regularizer::Usage(std::span<const double> x) const {
  double sum = 0;
  for (const double value : x) sum += Normal(value) * value;
  return budget_ == Budget::kL2 ? std::sqrt(sum) : sum;
}

void Regularizer::PullInside(std::span<double> w) const {
  if (boxed_) {
    for (size_t i = 0; i < w.size(); ++i) w[i] = std::clamp(w[i], range(i).lower, range(i).upper);
  }
  if (!has_budget()) return;
  // The margin keeps the norm within the radius in whatever order it is summed.
  const double target = size_ * (budget_ == Budget::kSum ? 1 : 1 - 4 * kEpsilon);
  const double usage = Usage(w);
  if (usage == 0 || (usage <= target && budget_ != Budget::kSum)) return;
  for (double& x : w) x *= target / usage;
}

double Regularizer::MeetBudget(absl::FunctionRef<double(double)> minimise, std::span<double> x,
                               double guess) const {
  if (!has_budget()) {
    minimise(0);
    return 0;
  }
  // Newton's method inside a bracket: the usage is too high at `low` and too low at `high`.
  const double least = budget_ == Budget::kSum ? -kInfinity : 0;
  double low = -kInfinity;
  double high = kInfinity;
  double multiplier = guess;
  double stride = guess == 0 ? 1 : std::abs(guess);
  for (int attempt = 0; attempt < 400; ++attempt) {
    const double rate = minimise(multiplier);
    const double usage = Usage(x);
    if (std::abs(usage - size_) <= 1e-14 * size_ || (multiplier == least && usage < size_)) {
      PullInside(x);
      return multiplier;
    }
    (usage > size_ ? low : high) = multiplier;
    // For the L2 ball the method works on 1 / |x|, which is nearly linear in the multiplier.
    double next =
        multiplier + (usage - size_) * (budget_ == Budget::kL2 ? Square(usage) / size_ : 1) / rate;
    if (next == multiplier) next = std::nextafter(next, usage > size_ ? high : low);
    if (!(next > low && next < high)) {
      const bool bracketed = low > -kInfinity && high < kInfinity;
      next = bracketed ? (low + high) / 2 : multiplier + std::copysign(stride, usage - size_);
      stride *= 8;
    }
    next = std::max(next, least);
    if (next == low || next == high) break;
    multiplier = next;
  }
  // With curvatures of very different sizes the budget falls between two neighbouring doubles.
  if (low > -kInfinity && high < kInfinity) {
    minimise(low);
    const std::vector<double> over(x.begin(), x.end());
    minimise(high);
    const double share = (size_ - Usage(x)) / (Usage(over) - Usage(x));
    if (share > 0 && share < 1) {
      for (size_t i = 0; i < x.size(); ++i) x[i] += share * (over[i] - x[i]);
    }
  }
  PullInside(x);
  return multiplier;
}

template <class Curvature>
double Regularizer::MinimiseDiagonal(Curvature curvature, std::span<const double> pull, double step,
                                     std::span<double> x) const {
  const auto minimise = [&](double multiplier) {
    double rate = 0;
    for (size_t i = 0; i < x.size(); ++i) {
      const Prices prices = PricesAt(i, multiplier, step);
      x[i] = prices.Minimiser(curvature(i), pull[i], range(i));
      if (has_budget() && x[i] != 0) rate += Square(Normal(x[i])) / (curvature(i) + prices.ridge);
    }
    return rate;
  };
  // From a multiplier at which the usage is too high, Newton's method cannot overshoot.
  double guess = 0;
  if (budget_ == Budget::kSum) {
    guess = -kInfinity;
    for (size_t i = 0; i < x.size(); ++i) {
      guess = std::max(guess, pull[i] - PricesAt(i, 0, step).l1 - curvature(i) * size_);
    }
  }
  return MeetBudget(minimise, x, guess);
}

void Regularizer::Prox(std::span<double> w, double step) const {
  if (is_smooth()) return;
  // Without a budget there is one pass, which can work in place.
  const std::vector<double> copy(w.begin(), has_budget() ? w.end() : w.begin());
  MinimiseDiagonal([](size_t) { return 1.0; }, has_budget() ? std::span(copy) : w, step, w);
}

void Regularizer::Prox(std::span<double> w, double step, std::span<const double> metric) const {
  if (is_smooth()) return;
  std::vector<double> pull(w.size());
  for (size_t i = 0; i < w.size(); ++i) pull[i] = metric[i] * w[i];

  MinimiseDiagonal([&](size_t i) { return metric[i]; }, pull, step, w);
}

double Regularizer::FeasibleScale(std::span<const double> u) const {
  if (l2_ > 0 || has_budget()) return 1;
  const Penalties each = penalties();
  double scale = 1;
  for (size_t i = 0; i < u.size(); ++i) {
    if (scale * std::abs(u[i]) > each.l1(i) &&
        std::isinf(u[i] > 0 ? range(i).upper : range(i).lower)) {
      scale = each.l1(i) / std::abs(u[i]) * (1 - 2 * kEpsilon);
    }
  }
  return scale;
}

double Regularizer::BestMultiplier(std::span<const double> u) const {
  if (!has_budget()) return 0;
  if (l2_ > 0) {
    std::vector<double> x(u.size());
    return MinimiseDiagonal([&](size_t i) { return penalties().l2(i); }, u, 1, x);
  }
  double largest = -kInfinity;
  double squares = 0;
  for (size_t i = 0; i < u.size(); ++i) {
    const double l1 = PricesAt(i, 0).l1;
    const double pull = (budget_ == Budget::kSum ? u[i] : std::abs(u[i])) - l1;
    // The margin outweighs the rounding of FenchelGap's own subtraction.
    largest = std::max(largest, pull + 4 * kEpsilon * (std::abs(u[i]) + l1));
    squares += Square(std::max(pull, 0.0));
  }
  if (budget_ == Budget::kL2) return std::sqrt(squares) / size_;
  return std::max(largest, budget_ == Budget::kSum ? -kInfinity : 0);
}

// By weak duality any multiplier gives an upper bound, so an inexact one cannot spoil the proof.
double Regularizer::FenchelGap(std::span<const double> w, std::span<const double> u,
                               double s) const {
  const double multiplier = BestMultiplier(u);
  double gap = 0;
  for (size_t i = 0; i < w.size(); ++i) {
    const Prices prices = PricesAt(i, multiplier);
    const double curvature = penalties().l2(i) + prices.ridge;
    const double pull = s * u[i] - prices.tilt;
    const double shrunk = pull - std::clamp(pull, -prices.l1, prices.l1);
    // With no curvature the best x is a bound, or 0 where the L1 term outweighs the pull.
    const double x =
        std::clamp(shrunk == 0 ? 0 : shrunk / curvature, range(i).lower, range(i).upper);
    if (std::isinf(x)) return kInfinity;
    gap += (x - w[i]) * (pull - curvature * (x + w[i]) / 2) -
           prices.l1 * (std::abs(x) - std::abs(w[i]));
  }
  if (has_budget()) {
    const double usage = Usage(w);
    gap += multiplier * (size_ - usage) * (budget_ == Budget::kL2 ? (size_ + usage) / 2 : 1);
  }
  return std::max(gap, 0.0);
}

}  // namespace talweg
