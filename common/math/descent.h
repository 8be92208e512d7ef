#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "common/math/regularizer.h"
#include "talweg/v1/job.pb.h"

namespace talweg {

// A point holds the intercepts and then the weights of each feature, `outputs` numbers each.
struct PointShape {
  size_t features = 0;
  size_t outputs = 1;
  bool intercept = true;

  size_t size() const { return (features + 1) * outputs; }
};

// A gradient of the loss as a list. A feature may be listed more than once.
struct SparseGradient {
  std::vector<double> intercept;
  std::vector<uint32_t> columns;
  std::vector<double> values;  // `outputs` for each of `columns`.

  void AddTo(std::span<double> dense) const;
};

// Copies the intercepts of `point`, and then its weights of `columns`.
void LookupIn(std::span<const double> point, size_t outputs, std::span<const uint32_t> columns,
              std::span<double> out);

// The step size at step t = 1, 2, ...
double StepSize(const v1::Method& method, uint64_t t);

// The iterates of a classical method, from Project(0). A step adds the current iterate to a running
// sum, adds l2 w to the gradient, applies the method's rule, and takes the proximal map.
class Descent {
 public:
  virtual ~Descent() = default;

  // Before the first step: starts from this point of X instead.
  virtual void StartAt(std::span<const double> point) = 0;

  // `t` counts the steps from 1.
  virtual void Step(uint64_t t, const SparseGradient& gradient) = 0;
  virtual void Step(uint64_t t, std::span<const double> gradient) = 0;

  // The current intercepts, then the current weights of `columns`.
  virtual void Lookup(std::span<const uint32_t> columns, std::span<double> out) const = 0;
  virtual void Current(std::span<double> point) const = 0;
  virtual void Sum(std::span<double> point) const = 0;

  // The whole state: the iterate, the sum and the rule's moments. An average of states is a state.
  virtual size_t state_size() const = 0;
  virtual void Save(double factor, std::span<double> state) const = 0;
  virtual void Restore(std::span<const double> state) = 0;
};

// It keeps no moments.
inline bool IsPlain(v1::Method::Kind kind) {
  return kind == v1::Method::GD || kind == v1::Method::SGD;
}
// A step costs time in proportion to its gradient's length, not to the point's.
inline bool IsLazy(v1::Method::Kind kind, const Regularizer& regularizer) {
  return IsPlain(kind) && regularizer.only_scales();
}

// `method` has its step size and schedule filled in. `regularizer` outlives the result.
std::unique_ptr<Descent> MakeDescent(const v1::Method& method, const Regularizer& regularizer,
                                     PointShape shape);

}  // namespace talweg
