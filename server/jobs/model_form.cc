#include "server/jobs/model_form.h"

#include <algorithm>
#include <cmath>

#include "common/base/status.h"
#include "common/data/layout.h"
#include "common/link/spans.h"
#include "server/loading/settle_problem.h"

namespace talweg {

absl::Status CheckFinite(std::span<const double> point) {
  if (std::ranges::all_of(point, [](double x) { return std::isfinite(x); }))
    return absl::OkStatus();
  return absl::FailedPreconditionError("the method has diverged: its weights are not finite");
}

ModelForm::ModelForm(const v1::JobSpec& spec, const internal::DataLayout& layout,
                     const internal::Bind& bind, const v1::Encoding& encoding,
                     std::vector<std::string> names)
    : names_(std::move(names)), columns_(bind.columns().begin(), bind.columns().end()) {
  *blank_.mutable_problem() = bind.problem();
  *blank_.mutable_problem()->mutable_bounds() = spec.problem().bounds();
  for (const internal::Label& label : bind.classes())
    blank_.add_classes(ClassName(FromProto(label)));
  Assign(blank_.mutable_feature_keys(), bind.keys());
  if (!names_.empty()) *blank_.mutable_encoding() = encoding;
  *blank_.mutable_data() = OptionsForModel(layout.options());
}

absl::StatusOr<v1::Model> ModelForm::Fill(std::span<const double> point) const {
  RETURN_IF_ERROR(CheckFinite(point));
  v1::Model model = blank_;
  model.mutable_feature_names()->Assign(names_.begin(), names_.end());
  const size_t outputs = point.size() / (columns_.size() + 1);
  Assign(model.mutable_intercept(), point.first(outputs));
  const std::span weights = Allocate(model.mutable_weights(), point.size() - outputs);
  for (size_t f = 0; f < columns_.size(); ++f) {
    for (size_t k = 0; k < outputs; ++k) {
      weights[f * outputs + k] = point[(columns_[f] + size_t{1}) * outputs + k] + 0.0;  // Never -0.
    }
  }
  return model;
}

}  // namespace talweg
