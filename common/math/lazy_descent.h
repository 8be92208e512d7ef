#pragma once

#include "common/math/descent.h"

namespace talweg {

// Plain steps with no set or the L2 ball, in time proportional to the gradient's length.
//
// The weights are scale * v, so that decay and projection change one number, and their running
// sum is rest + scale_sum * v (Xu, 2011, "Towards optimal one pass large scale learning").
class LazyDescent final : public Descent {
 public:
  LazyDescent(v1::Method method, const Regularizer& regularizer, PointShape shape);

  void StartAt(std::span<const double> point) override;
  void Step(uint64_t t, const SparseGradient& gradient) override;
  void Step(uint64_t t, std::span<const double> gradient) override;
  void Lookup(std::span<const uint32_t> columns, std::span<double> out) const override;
  void Current(std::span<double> point) const override;
  void Sum(std::span<double> point) const override;
  size_t state_size() const override { return 2 * cells_.size(); }
  void Save(double factor, std::span<double> state) const override;
  void Restore(std::span<const double> state) override;

  // Unlike Save, it keeps the scale apart, so that later steps round as they would have.
  template <class Archive>
  void Serialize(Archive& archive) {
    archive(std::as_writable_bytes(std::span(cells_)), scale_, scale_sum_, squared_norm_);
  }

 private:
  // Side by side, because a step touches both.
  struct Cell {
    double v = 0;
    double rest = 0;
  };

  // `for_each(visit)` calls visit(weight's index, its gradient).
  template <class ForEach>
  void Advance(uint64_t t, std::span<const double> intercept_gradient, ForEach for_each);
  // Calls visit(index, weight, sum) for the whole point.
  template <class Visit>
  void Unfold(Visit visit) const;
  void Fold();

  v1::Method method_;
  PointShape shape_;
  double l2_;
  double radius_;
  std::vector<Cell> cells_;  // The intercepts' cells hold their plain values and sums.
  double scale_ = 1;
  double scale_sum_ = 0;
  double squared_norm_ = 0;  // Of v. Kept only for a ball.
};

}  // namespace talweg
