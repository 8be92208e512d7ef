#pragma once

#include "common/data/row_reader.h"
#include "common/math/loss.h"

namespace talweg {

inline LabelRule LabelRuleFor(v1::Loss::Kind loss) {
  if (loss == v1::Loss::KIND_UNSPECIFIED || IsClassifier(loss)) return LabelRule::kAny;
  return loss == v1::Loss::POISSON ? LabelRule::kNonNegative : LabelRule::kNumber;
}

}  // namespace talweg
