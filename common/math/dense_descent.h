#pragma once

#include "common/math/descent.h"

namespace talweg {

// Any rule under any penalty and set. A step takes time in proportion to the number of weights.
// The rules and their constants are PyTorch's.
class DenseDescent final : public Descent {
 public:
  DenseDescent(v1::Method method, const Regularizer& regularizer, PointShape shape);

  void StartAt(std::span<const double> point) override;
  void Step(uint64_t t, const SparseGradient& gradient) override;
  void Step(uint64_t t, std::span<const double> gradient) override;
  void Lookup(std::span<const uint32_t> columns, std::span<double> out) const override;
  void Current(std::span<double> point) const override;
  void Sum(std::span<double> point) const override;
  size_t state_size() const override { return state_.size(); }
  void Save(double factor, std::span<double> state) const override;
  void Restore(std::span<const double> state) override;

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(std::as_writable_bytes(std::span(state_)));
  }

 private:
  // The iterate, the sum, and then the rule's moments.
  std::span<double> Part(size_t index);
  // Takes a step along `direction_`, which holds the loss's gradient.
  void Advance(uint64_t t);
  // Turns the gradient in `direction_` into the rule's direction, and fills `metric_` if it has
  // one.
  void ApplyRule(uint64_t t);

  v1::Method method_;
  const Regularizer& regularizer_;
  PointShape shape_;
  std::vector<double> state_;
  std::vector<double> direction_;
  std::vector<double> metric_;
};

}  // namespace talweg
