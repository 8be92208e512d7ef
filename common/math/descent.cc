#include "common/math/descent.h"

#include "common/math/dense_descent.h"
#include "common/math/lazy_descent.h"

namespace talweg {

void SparseGradient::AddTo(std::span<double> dense) const {
  const size_t outputs = intercept.size();
  for (size_t k = 0; k < outputs; ++k) {
    dense[k] += intercept[k];
    double* weights = &dense[outputs + k];
    for (size_t e = 0; e < columns.size(); ++e) {
      weights[columns[e] * outputs] += values[e * outputs + k];
    }
  }
}

void LookupIn(std::span<const double> point, size_t outputs, std::span<const uint32_t> columns,
              std::span<double> out) {
  for (size_t k = 0; k < outputs; ++k) {
    out[k] = point[k];
    for (size_t e = 0; e < columns.size(); ++e) {
      out[(e + 1) * outputs + k] = point[(columns[e] + size_t{1}) * outputs + k];
    }
  }
}

double StepSize(const v1::Method& method, uint64_t t) {
  switch (method.schedule()) {
    case v1::Method::INVERSE_SQRT:
      return method.step_size() / std::sqrt(t);
    case v1::Method::INVERSE:
      return method.step_size() / static_cast<double>(t);
    default:
      return method.step_size();
  }
}

std::unique_ptr<Descent> MakeDescent(const v1::Method& method, const Regularizer& regularizer,
                                     PointShape shape) {
  if (IsLazy(method.kind(), regularizer)) {
    return std::make_unique<LazyDescent>(method, regularizer, shape);
  }
  return std::make_unique<DenseDescent>(method, regularizer, shape);
}

}  // namespace talweg
