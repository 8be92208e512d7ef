#pragma once

#include "server/methods/method.h"

namespace talweg {

// True if an L1 penalty is likely to leave most of many weights at 0.
bool SuitsWorkingSets(const MethodContext& context);

// `auto` on a few columns at a time. Between two such sets, a sweep of all columns either proves
// the gap or tells which of them the next set needs.
std::unique_ptr<Method> MakeWorkingSets(const v1::Method& options, const MethodContext& context);

}  // namespace talweg
