#pragma once

#include <nanobind/nanobind.h>

#include <span>
#include <utility>

#include "common/model/feature_index.h"
#include "talweg/v1/model.pb.h"

namespace talweg::python {

// A model that passes CheckModel(), ready to score rows. It never changes.
struct IndexedModel {
  explicit IndexedModel(v1::Model checked)
      : model(std::move(checked)),
        index(std::span(model.feature_keys().data(), model.feature_keys().size())) {}

  v1::Model model;
  FeatureIndex index;
};

void BindModel(nanobind::module_& scope);

}  // namespace talweg::python
