// Highway compiles this file once for each instruction set.
#if defined(TALWEG_SOFTMAX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TALWEG_SOFTMAX_INL_H
#undef TALWEG_SOFTMAX_INL_H
#else
#define TALWEG_SOFTMAX_INL_H
#endif

#include <numbers>
#include <vector>

#include "common/math/loss.h"
#include "common/math/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace talweg::HWY_NAMESPACE {

// l = log(sum_k exp(z_k)) - z_y. Its slopes are the probabilities less 1 at y.
// With q = a + e_y on the simplex, l* = sum_k q_k log q_k.
class Softmax final : public Loss {
 public:
  explicit Softmax(size_t classes) : classes_(classes) {}

  size_t outputs() const override { return classes_; }
  bool couples_outputs() const override { return true; }

  void Values(std::span<const double> labels, std::span<const double> scores,
              std::span<double> values) const override {
    std::vector<double> slopes(scores.size());
    ValuesAndSlopes(labels, scores, values, slopes);
  }

  void Slopes(std::span<const double> labels, std::span<const double> scores,
              std::span<double> slopes) const override {
    std::vector<double> values(labels.size());
    ValuesAndSlopes(labels, scores, values, slopes);
  }

  void Differentiate(std::span<const double> labels, std::span<const double> scores,
                     double /*smoothing*/, const LossTerms& terms) const override {
    ValuesAndSlopes(labels, scores, terms.values, terms.slopes);
    std::ranges::copy(terms.values, terms.smoothed_values.begin());
    for (size_t i = 0; i < scores.size(); i += kLanes) {
      const Vec size = Abs(Read(terms.slopes, i));  // p, or 1 - p for the row's own class.
      Write(size * Max(All(1) - size, All(0)), terms.curvatures, i);
    }
  }

  void Conjugates(std::span<const double> labels, std::span<const double> duals,
                  std::span<double> values) const override {
    std::vector<double> parts(duals.begin(), duals.end());
    for (size_t i = 0; i < labels.size(); ++i) parts[Own(labels, i)] += 1;
    for (size_t i = 0; i < parts.size(); i += kLanes) Write(XLogX(Read(parts, i)), parts, i);
    for (size_t i = 0; i < labels.size(); ++i) values[i] = Total(Row(std::span(parts), i));
  }

  // One Newton step, as NewtonStep takes for one score. The Hessian diag(p) - p p' gives it a
  // closed form, which stays on the simplex.
  void Ascend(std::span<const double> labels, std::span<const double> scores,
              std::span<const double> stiffness, std::span<double> duals,
              std::span<double> rates) const override {
    std::vector<double> ways(scores.begin(), scores.end());
    ToMeans(ways);
    for (size_t i = 0; i < labels.size(); ++i) duals[Own(labels, i)] += 1;
    for (size_t i = 0; i < labels.size(); ++i) {
      AscendRow(stiffness[i], Row(ways, i), Row(duals, i), Row(rates, i));
    }
    for (size_t i = 0; i < labels.size(); ++i) duals[Own(labels, i)] -= 1;
  }

  void ToMeans(std::span<double> scores) const override {
    for (size_t i = 0; i < scores.size() / classes_; ++i) SubtractLargest(Row(scores, i));
    Exponentiate(scores);
    for (size_t i = 0; i < scores.size() / classes_; ++i) {
      const double sum = Total(Row(scores, i));
      for (double& score : Row(scores, i)) score /= sum;
    }
  }

  double MaxSlope(double /*reach*/) const override { return std::numbers::sqrt2; }

 private:
  std::span<double> Row(std::span<double> all, size_t i) const {
    return all.subspan(i * classes_, classes_);
  }
  size_t Own(std::span<const double> labels, size_t i) const {
    return i * classes_ + static_cast<size_t>(labels[i]);
  }
  static void SubtractLargest(std::span<double> row) {
    double largest = row[0];
    for (const double score : row) largest = std::max(largest, score);
    for (double& score : row) score -= largest;
  }
  static void Exponentiate(std::span<double> all) {
    for (size_t i = 0; i < all.size(); i += kLanes) Write(SafeExp(Read(all, i)), all, i);
  }

  // Moves the probabilities `held` towards those of the scores, `p`, which are used up.
  static void AscendRow(double q, std::span<double> p, std::span<double> held,
                        std::span<double> rates) {
    Vec eased_sum = All(0);
    Vec free_sum = All(0);
    for (size_t k = 0; k < p.size(); k += kLanes) {
      const Vec share = All(1) / MulAdd(All(q), Read(p, k), All(1));
      eased_sum = MulAdd(share, Read(p, k), eased_sum);
      free_sum = MulAdd(share, Read(held, k), free_sum);
      Write(share * Read(p, k), p, k);
    }
    const Vec inverse = All(1 / Total(eased_sum));
    const Vec level = All(Total(free_sum)) * inverse;
    const auto way = [&](size_t k) HWY_ATTR {
      return Read(p, k) * MulAdd(All(q), Read(held, k), level) - Read(held, k);
    };
    Vec longest = All(0);
    for (size_t k = 0; k < p.size(); k += kLanes) longest = Max(longest, Abs(way(k)));
    const Vec share = All(1) / Max(All(0.25 * q) * MaxOfLanes(kDoubles, longest), All(1));
    for (size_t k = 0; k < p.size(); k += kLanes) {
      Write(share * Read(p, k) * Max(All(1) - Read(p, k) * inverse, All(0)), rates, k);
      Write(MulAdd(share, way(k), Read(held, k)), held, k);
    }
  }

  void ValuesAndSlopes(std::span<const double> labels, std::span<const double> scores,
                       std::span<double> values, std::span<double> slopes) const {
    std::ranges::copy(scores, slopes.begin());
    for (size_t i = 0; i < labels.size(); ++i) {
      SubtractLargest(Row(slopes, i));
      values[i] = -slopes[Own(labels, i)];
    }
    Exponentiate(slopes);
    // The other classes are summed apart, so that a confident row keeps its small loss and slope.
    std::vector<double> sums_less_one(labels.size());
    for (size_t i = 0; i < labels.size(); ++i) {
      const double own = std::exchange(slopes[Own(labels, i)], 0.0);
      const double others = Total(Row(slopes, i));
      slopes[Own(labels, i)] = -others;
      const double share = 1 / (own + others);
      for (double& slope : Row(slopes, i)) slope *= share;
      sums_less_one[i] = std::max(own - 1 + others, 0.0);
    }
    for (size_t i = 0; i < labels.size(); i += kLanes) {
      Write(Read(values, i) + hn::Log1p(kDoubles, Read(sums_less_one, i)), values, i);
    }
  }

  size_t classes_;
};

}  // namespace talweg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
