#pragma once

#include "server/methods/method.h"

namespace talweg {

// gd, sgd and the momentum family: a planned number of projected steps.
absl::StatusOr<std::unique_ptr<Method>> MakeClassicalMethod(const v1::Method& options,
                                                            const MethodContext& context);

}  // namespace talweg
