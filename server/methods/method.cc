#include "server/methods/method.h"

#include <algorithm>

#include "server/methods/auto/auto_method.h"
#include "server/methods/auto/working_sets.h"
#include "server/methods/classical/classical_method.h"

namespace talweg {

std::vector<double> FirstIterate(const MethodContext& context) {
  const Binding& binding = context.binding;
  std::vector<double> point(binding.shape.size());
  std::ranges::copy(context.start, point.begin());
  if (!binding.shape.intercept) std::fill_n(point.begin(), binding.shape.outputs, 0);
  binding.regularizer.Project(std::span(point).subspan(binding.shape.outputs));
  return point;
}

absl::StatusOr<std::unique_ptr<Method>> MakeMethod(const v1::Method& options,
                                                   const MethodContext& context) {
  if (options.kind() != v1::Method::AUTO) return MakeClassicalMethod(options, context);
  if (SuitsWorkingSets(context)) return MakeWorkingSets(options, context);
  return MakeAutoMethod(options, context);
}

}  // namespace talweg
