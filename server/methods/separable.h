#pragma once

#include "server/methods/objective.h"

namespace talweg {

// True if the loss is logistic, nothing holds the weights back, and they classify every row
// rightly. Then F has no minimum.
bool SeparatesEveryRow(const MethodContext& context, const Evaluation& at);
inline constexpr const char* kSeparableMessage =
    "the classes are separable, so no minimum exists: the weights could grow for ever; add a "
    "penalty such as --l2 0.001";

}  // namespace talweg
