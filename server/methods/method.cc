#include "server/methods/method.h"

#include "server/methods/auto/auto_method.h"
#include "server/methods/classical/classical_method.h"

namespace talweg {

absl::StatusOr<std::unique_ptr<Method>> MakeMethod(const v1::Method& options,
                                                   const MethodContext& context) {
  if (options.kind() == v1::Method::AUTO) return MakeAutoMethod(options, context);
  return MakeClassicalMethod(options, context);
}

}  // namespace talweg
