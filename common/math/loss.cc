#include "common/math/loss.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/math/loss.cc"
#include <hwy/foreach_target.h>

#include "common/math/losses/separable-inl.h"
#include "common/math/losses/softmax-inl.h"

HWY_BEFORE_NAMESPACE();
namespace talweg::HWY_NAMESPACE {
namespace {

template <class Formula>
std::unique_ptr<Loss> Apply(Formula formula, size_t classes) {
  auto loss = std::make_unique<OneScore<Formula>>(formula, classes > 0);
  if (classes <= 2) return loss;
  return std::make_unique<OneAgainstRest>(std::move(loss), classes);
}

std::unique_ptr<Loss> Make(const v1::Loss& loss, size_t classes) {
  switch (loss.kind()) {
    case v1::Loss::LOGISTIC:
      return classes > 2 ? std::make_unique<Softmax>(classes) : Apply(Logistic(), classes);
    case v1::Loss::HINGE:
      return Apply(Hinge(), classes);
    case v1::Loss::SQUARED_HINGE:
      return Apply(SquaredHinge(), classes);
    case v1::Loss::SQUARED:
      return Apply(Huber(), classes);
    case v1::Loss::HUBER:
      return Apply(Huber{.limit = loss.parameter()}, classes);
    case v1::Loss::QUANTILE:
      return Apply(Quantile{.level = loss.parameter()}, classes);
    case v1::Loss::POISSON:
      return Apply(Poisson(), classes);
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace talweg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace talweg {

HWY_EXPORT(Make);

std::unique_ptr<Loss> MakeLoss(const v1::Loss& loss, size_t classes) {
  return HWY_DYNAMIC_DISPATCH(Make)(loss, classes);
}

bool IsClassifier(v1::Loss::Kind kind) {
  return kind == v1::Loss::LOGISTIC || kind == v1::Loss::HINGE || kind == v1::Loss::SQUARED_HINGE;
}

bool IsSmooth(v1::Loss::Kind kind) { return kind != v1::Loss::HINGE && kind != v1::Loss::QUANTILE; }

bool HasFlatParts(v1::Loss::Kind kind) {
  return kind != v1::Loss::LOGISTIC && kind != v1::Loss::SQUARED && kind != v1::Loss::POISSON;
}

}  // namespace talweg
#endif
