// Applies a formula to many rows. Highway compiles this file once for each instruction set.
#if defined(TALWEG_SEPARABLE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TALWEG_SEPARABLE_INL_H
#undef TALWEG_SEPARABLE_INL_H
#else
#define TALWEG_SEPARABLE_INL_H
#endif

#include <cmath>
#include <vector>

#include "common/math/loss.h"
#include "common/math/losses/formulas-inl.h"

HWY_BEFORE_NAMESPACE();
namespace talweg::HWY_NAMESPACE {

// One score a row: regression, or two classes.
template <class Formula>
class OneScore final : public Loss {
 public:
  OneScore(Formula formula, bool classifier)
      : formula_(formula), label_scale_(classifier ? 2 : 1), label_shift_(classifier ? -1 : 0) {}

  size_t outputs() const override { return 1; }
  bool couples_outputs() const override { return false; }

  void Values(std::span<const double> labels, std::span<const double> scores,
              std::span<double> values) const override {
    for (size_t i = 0; i < labels.size(); i += kLanes) {
      Write(formula_.At(Targets(labels, i), Read(scores, i), 0).value, values, i);
    }
  }

  void Slopes(std::span<const double> labels, std::span<const double> scores,
              std::span<double> slopes) const override {
    for (size_t i = 0; i < labels.size(); i += kLanes) {
      Write(formula_.At(Targets(labels, i), Read(scores, i), 0).slope, slopes, i);
    }
  }

  void Differentiate(std::span<const double> labels, std::span<const double> scores,
                     double smoothing, const LossTerms& terms) const override {
    const auto write = [terms](const Terms& at, size_t i) HWY_ATTR {
      Write(at.value, terms.values, i);
      Write(at.smoothed_value, terms.smoothed_values, i);
      Write(at.slope, terms.slopes, i);
      Write(at.curvature, terms.curvatures, i);
    };
    if constexpr (requires { &Formula::Begin; }) {
      // In one loop, the processor would not see far enough ahead to overlap the rows.
      const std::span halves = terms.slopes;
      for (size_t i = 0; i < labels.size(); i += kLanes) {
        Write(Formula::Begin(Read(scores, i)), halves, i);
      }
      for (size_t i = 0; i < labels.size(); i += kLanes) {
        write(Formula::Finish(Targets(labels, i), Read(scores, i), Read(halves, i)), i);
      }
    } else {
      for (size_t i = 0; i < labels.size(); i += kLanes) {
        write(formula_.At(Targets(labels, i), Read(scores, i), smoothing), i);
      }
    }
  }

  void Conjugates(std::span<const double> labels, std::span<const double> duals,
                  std::span<double> values) const override {
    for (size_t i = 0; i < labels.size(); i += kLanes) {
      Write(formula_.Conjugate(Targets(labels, i), Read(duals, i)), values, i);
    }
  }

  void Ascend(std::span<const double> labels, std::span<const double> scores,
              std::span<const double> stiffness, std::span<double> duals,
              std::span<double> rates) const override {
    for (size_t i = 0; i < labels.size(); i += kLanes) {
      const DualStep step =
          formula_.Ascend(Targets(labels, i), Read(scores, i), Read(stiffness, i), Read(duals, i));
      Write(step.dual, duals, i);
      Write(step.rate, rates, i);
    }
  }

  void ToMeans(std::span<double> scores) const override {
    for (size_t i = 0; i < scores.size(); i += kLanes) {
      Write(formula_.Mean(Read(scores, i)), scores, i);
    }
  }

  double MaxSlope(double reach) const override { return formula_.MaxSlope(reach); }

 private:
  HWY_INLINE Vec Targets(std::span<const double> labels, size_t at) const {
    return MulAdd(Read(labels, at), All(label_scale_), All(label_shift_));
  }

  Formula formula_;
  double label_scale_;
  double label_shift_;
};

// The sum of a two-class loss over each class against the rest.
class OneAgainstRest final : public Loss {
 public:
  OneAgainstRest(std::unique_ptr<Loss> binary, size_t classes)
      : binary_(std::move(binary)), classes_(classes) {}

  size_t outputs() const override { return classes_; }
  bool couples_outputs() const override { return false; }

  void Values(std::span<const double> labels, std::span<const double> scores,
              std::span<double> values) const override {
    std::vector<double> parts(scores.size());
    binary_->Values(Indicators(labels), scores, parts);
    SumRows(parts, values);
  }

  void Slopes(std::span<const double> labels, std::span<const double> scores,
              std::span<double> slopes) const override {
    binary_->Slopes(Indicators(labels), scores, slopes);
  }

  void Differentiate(std::span<const double> labels, std::span<const double> scores,
                     double smoothing, const LossTerms& terms) const override {
    std::vector<double> parts(scores.size());
    std::vector<double> smoothed_parts(scores.size());
    binary_->Differentiate(Indicators(labels), scores, smoothing,
                           {parts, smoothed_parts, terms.slopes, terms.curvatures});
    SumRows(parts, terms.values);
    SumRows(smoothed_parts, terms.smoothed_values);
  }

  void Conjugates(std::span<const double> labels, std::span<const double> duals,
                  std::span<double> values) const override {
    std::vector<double> parts(duals.size());
    binary_->Conjugates(Indicators(labels), duals, parts);
    SumRows(parts, values);
  }

  void Ascend(std::span<const double> labels, std::span<const double> scores,
              std::span<const double> stiffness, std::span<double> duals,
              std::span<double> rates) const override {
    // Each rate takes the place of the stiffness that it comes from.
    for (size_t i = 0; i < labels.size(); ++i) {
      std::fill_n(&rates[i * classes_], classes_, stiffness[i]);
    }
    binary_->Ascend(Indicators(labels), scores, rates, duals, rates);
  }

  void ToMeans(std::span<double> scores) const override { binary_->ToMeans(scores); }

  double MaxSlope(double reach) const override {
    return std::sqrt(classes_) * binary_->MaxSlope(reach);
  }

 private:
  std::vector<double> Indicators(std::span<const double> labels) const {
    std::vector<double> indicators(labels.size() * classes_);
    for (size_t i = 0; i < labels.size(); ++i) {
      indicators[i * classes_ + static_cast<size_t>(labels[i])] = 1;
    }
    return indicators;
  }

  void SumRows(std::span<const double> parts, std::span<double> sums) const {
    for (size_t i = 0; i < sums.size(); ++i) {
      sums[i] = Total(parts.subspan(i * classes_, classes_));
    }
  }

  std::unique_ptr<Loss> binary_;
  size_t classes_;
};

}  // namespace talweg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
