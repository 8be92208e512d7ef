#include "tests/reference/definitions.h"

#include <google/protobuf/text_format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace talweg::reference {
namespace {

using Set = v1::Constraint;

template <class Message>
Message Parse(const std::string& text) {
  Message message;
  if (!google::protobuf::TextFormat::ParseFromString(text, &message)) {
    throw std::invalid_argument(text);
  }
  return message;
}

struct Tangent {
  double value;
  double slope;
};

// max(low r, high r)
Tangent Kink(double r, double low, double high, double smoothing) {
  if (r > high * smoothing) return {high * r - high * high * smoothing / 2, high};
  if (r < low * smoothing) return {low * r - low * low * smoothing / 2, low};
  return r == 0 ? Tangent{0, 0} : Tangent{r * r / (2 * smoothing), r / smoothing};
}

Tangent OneScore(const v1::Loss& loss, double y, double z, double smoothing) {
  const double p = loss.parameter();
  switch (loss.kind()) {
    case v1::Loss::LOGISTIC:
      return {y * z < -40 ? -y * z : std::log1p(std::exp(-y * z)), -y / (1 + std::exp(y * z))};
    case v1::Loss::HINGE: {
      const Tangent kink = Kink(1 - y * z, 0, 1, smoothing);
      return {kink.value, -y * kink.slope};
    }
    case v1::Loss::SQUARED_HINGE: {
      const double r = std::max(0.0, 1 - y * z);
      return {r * r, -2 * y * r};
    }
    case v1::Loss::HUBER:
      if (std::abs(y - z) > p) return {p * (std::abs(y - z) - p / 2), z > y ? p : -p};
      [[fallthrough]];
    case v1::Loss::SQUARED:
      return {(z - y) * (z - y) / 2, z - y};
    case v1::Loss::QUANTILE: {
      const Tangent kink = Kink(y - z, p - 1, p, smoothing);
      return {kink.value, -kink.slope};
    }
    default:
      return {std::exp(z) - y * z - y + (y > 0 ? y * std::log(y) : 0), std::exp(z) - y};
  }
}

double Target(const v1::Loss& loss, double label, size_t k, size_t outputs) {
  if (!HasClasses(loss)) return label;
  return label == (outputs == 1 ? 1 : k) ? 1 : -1;
}

bool IsSoftmax(const v1::Loss& loss, size_t outputs) {
  return loss.kind() == v1::Loss::LOGISTIC && outputs > 1;
}

double LogSumExp(std::span<const double> z) {
  const double largest = std::ranges::max(z);
  double sum = 0;
  for (const double score : z) sum += std::exp(score - largest);
  return largest + std::log(sum);
}

// What a ball or the simplex limits.
long double Size(Set::Kind kind, std::span<const double> w) {
  long double sum = 0;
  for (const long double x : w) sum += kind == Set::L2_BALL ? x * x : std::abs(x);
  return kind == Set::L2_BALL ? std::sqrt(sum) : sum;
}

}  // namespace

v1::Problem ProblemFrom(const std::string& text) { return Parse<v1::Problem>(text); }
v1::Method MethodFrom(const std::string& text) { return Parse<v1::Method>(text); }

std::vector<std::string> AllLosses() {
  return {"loss { kind: LOGISTIC } ",
          "loss { kind: HINGE } ",
          "loss { kind: SQUARED_HINGE } ",
          "loss { kind: SQUARED } ",
          "loss { kind: HUBER parameter: 0.7 } ",
          "loss { kind: QUANTILE parameter: 0.3 } ",
          "loss { kind: POISSON } "};
}

std::vector<std::string> AllSets() {
  return {"",
          "constraint { kind: L2_BALL size: 0.6 } ",
          "constraint { kind: L1_BALL size: 0.8 } ",
          "constraint { kind: SIMPLEX size: 1.5 } ",
          "constraint { kind: BOX lower: -0.2 upper: 0.3 } ",
          "constraint { kind: BOX lower: 0.1 upper: 0.4 } ",
          "constraint { kind: NONNEG } ",
          R"(bounds { feature: "x0" lower: 0.2 } bounds { feature: "x1" upper: -0.1 }
             bounds { feature: "x2" lower: 0.25 upper: 0.25 } )"};
}

bool HasClasses(const v1::Loss& loss) {
  return loss.kind() == v1::Loss::LOGISTIC || loss.kind() == v1::Loss::HINGE ||
         loss.kind() == v1::Loss::SQUARED_HINGE;
}

bool HasKinks(const v1::Loss& loss) {
  return loss.kind() == v1::Loss::HINGE || loss.kind() == v1::Loss::QUANTILE;
}

double LossValue(const v1::Loss& loss, double label, std::span<const double> scores,
                 double smoothing) {
  if (IsSoftmax(loss, scores.size())) return LogSumExp(scores) - scores[std::lround(label)];
  double sum = 0;
  for (size_t k = 0; k < scores.size(); ++k) {
    sum += OneScore(loss, Target(loss, label, k, scores.size()), scores[k], smoothing).value;
  }
  return sum;
}

Vector LossSlopes(const v1::Loss& loss, double label, std::span<const double> scores,
                  double smoothing) {
  Vector slopes(scores.size());
  for (size_t k = 0; k < scores.size(); ++k) {
    const double y = Target(loss, label, k, scores.size());
    slopes[k] = IsSoftmax(loss, scores.size())
                    ? std::exp(scores[k] - LogSumExp(scores)) - (y + 1) / 2
                    : OneScore(loss, y, scores[k], smoothing).slope;
  }
  return slopes;
}

Space::Space(const v1::Problem& problem, size_t features, size_t outputs)
    : problem(problem),
      outputs(outputs),
      lower(features * outputs, -INFINITY),
      upper(features * outputs, INFINITY) {
  const Set& set = problem.constraint();
  if (set.kind() == Set::NONNEG || set.kind() == Set::SIMPLEX) std::ranges::fill(lower, 0);
  if (set.kind() == Set::BOX) {
    std::ranges::fill(lower, set.lower());
    std::ranges::fill(upper, set.upper());
  }
  for (const v1::FeatureBounds& bounds : problem.bounds()) {
    const size_t first = std::stoul(bounds.feature().substr(1)) * outputs;
    if (bounds.has_lower()) std::fill_n(&lower[first], outputs, bounds.lower());
    if (bounds.has_upper()) std::fill_n(&upper[first], outputs, bounds.upper());
  }
}

double Space::Penalty(std::span<const double> w) const {
  double sum = 0;
  for (const double x : w) sum += problem.l2() / 2 * x * x + problem.l1() * std::abs(x);
  return sum;
}

bool Space::Contains(std::span<const double> w) const {
  for (size_t i = 0; i < w.size(); ++i) {
    if (!(w[i] >= lower[i] && w[i] <= upper[i])) return false;
  }
  const Set& set = problem.constraint();
  if (set.kind() == Set::SIMPLEX) return std::abs(Size(set.kind(), w) / set.size() - 1) < 1e-14;
  return !set.has_size() || Size(set.kind(), w) <= set.size();
}

Vector Space::Prox(std::span<const double> w, double step, std::span<const double> metric) const {
  const Set& set = problem.constraint();
  const bool simplex = set.kind() == Set::SIMPLEX;
  Vector x(w.size());
  // Minimises the Lagrangian, and tells whether the result is too large.
  const auto exceeds = [&](long double multiplier) {
    for (size_t i = 0; i < w.size(); ++i) {
      const long double m = metric.empty() ? 1 : metric[i];
      // On the simplex the L1 term is a constant.
      long double best = w[i] - multiplier / m;
      if (!simplex) {
        const long double l1 = step * problem.l1() + (set.kind() == Set::L1_BALL ? multiplier : 0);
        best = std::max(std::abs(w[i]) * m - l1, 0.0L) * (w[i] < 0 ? -1 : 1) /
               (m + (set.kind() == Set::L2_BALL ? multiplier : 0));
      }
      x[i] = std::clamp<double>(best, lower[i], upper[i]);
    }
    return set.has_size() && Size(set.kind(), x) > set.size();
  };
  if (!exceeds(0) && !simplex) return x;
  long double low = simplex ? -1 : 0;
  long double high = 1;
  while (!exceeds(low)) low *= 4;
  while (exceeds(high)) high *= 4;
  for (int i = 0; i < 200 && high - low > 1e-18 * std::abs(high); ++i) {
    const long double middle = (low + high) / 2;
    (exceeds(middle) ? low : high) = middle;
  }
  exceeds(high);
  if (simplex) {
    const long double factor = set.size() / Size(set.kind(), x);
    for (double& weight : x) weight *= factor;
  }
  return x;
}

Iterates::Iterates(v1::Method method, Space space)
    : method(std::move(method)), space(std::move(space)) {
  last = this->space.Prox(Vector(this->space.lower.size()), 0);
  last.insert(last.begin(), this->space.outputs, 0);
  sum = first_moment = second_moment = Vector(last.size());
}

void Iterates::Step(Vector gradient) {
  const double t = ++steps;
  double step = method.step_size();
  if (method.schedule() == v1::Method::INVERSE_SQRT) step /= std::sqrt(t);
  if (method.schedule() == v1::Method::INVERSE) step /= t;
  Vector metric(last.size(), 1);
  for (size_t i = 0; i < last.size(); ++i) {
    sum[i] += last[i];
    if (i < space.outputs && space.problem.no_intercept()) continue;
    const double g = gradient[i] + (i < space.outputs ? 0 : space.problem.l2() * last[i]);
    double& m = first_moment[i];
    double& v = second_moment[i];
    double direction = g;
    if (method.kind() == v1::Method::MOMENTUM || method.kind() == v1::Method::NESTEROV) {
      m = 0.9 * m + g;
      direction = method.kind() == v1::Method::MOMENTUM ? m : g + 0.9 * m;
    } else if (method.kind() == v1::Method::ADAGRAD) {
      v += g * g;
      metric[i] = std::sqrt(v) + 1e-10;
    } else if (method.kind() == v1::Method::RMSPROP) {
      v = 0.99 * v + (1 - 0.99) * g * g;
      metric[i] = std::sqrt(v) + 1e-8;
    } else if (method.kind() == v1::Method::ADAM) {
      m = 0.9 * m + (1 - 0.9) * g;
      v = 0.999 * v + (1 - 0.999) * g * g;
      direction = m / (1 - std::pow(0.9, t));
      metric[i] = std::sqrt(v / (1 - std::pow(0.999, t))) + 1e-8;
    }
    last[i] -= step * direction / metric[i];
  }
  const std::span weights = std::span(last).subspan(space.outputs);
  std::ranges::copy(space.Prox(weights, step, std::span(metric).subspan(space.outputs)),
                    weights.begin());
}

Vector Iterates::Average() const {
  Vector average = sum;
  for (double& x : average) x /= steps;
  return average;
}

double Difference(std::span<const double> a, std::span<const double> b) {
  if (a.size() != b.size()) return INFINITY;
  double difference = 0;
  double size = 1e-300;
  for (size_t i = 0; i < a.size(); ++i) {
    if (!std::isfinite(a[i] - b[i])) return INFINITY;
    difference = std::max(difference, std::abs(a[i] - b[i]));
    size = std::max({size, std::abs(a[i]), std::abs(b[i])});
  }
  return difference / size;
}

}  // namespace talweg::reference
