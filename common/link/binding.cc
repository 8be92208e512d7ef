#include "common/link/binding.h"

#include <vector>

#include "common/link/spans.h"

namespace talweg {
namespace {

std::vector<Interval> Ranges(const internal::Bind& bind) {
  std::vector<Interval> ranges(bind.lower_size());
  for (int j = 0; j < bind.lower_size(); ++j) ranges[j] = {bind.lower(j), bind.upper(j)};
  return ranges;
}

}  // namespace

LabelValue FromProto(const internal::Label& label) {
  if (label.has_word()) return label.word();
  return label.number();
}

internal::Label ToProto(const LabelValue& label) {
  internal::Label result;
  if (const auto* word = std::get_if<std::string>(&label)) {
    result.set_word(*word);
  } else {
    result.set_number(std::get<double>(label));
  }
  return result;
}

Binding::Binding(const internal::Bind& bind)
    : problem(bind.problem()),
      loss(MakeLoss(problem.loss(), bind.classes_size())),
      shape{.features = static_cast<size_t>(bind.keys_size()),
            .outputs = loss->outputs(),
            .intercept = !problem.no_intercept()},
      regularizer(problem, Ranges(bind), shape.features, shape.outputs, View(bind.units())) {}

Binding::Binding(const Binding& whole, std::span<const uint32_t> columns)
    : problem(whole.problem),
      loss(whole.loss),
      shape{columns.size(), whole.shape.outputs, whole.shape.intercept},
      regularizer(whole.regularizer.Narrow(columns, shape.outputs)) {}

}  // namespace talweg
