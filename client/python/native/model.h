#pragma once

#include <nanobind/nanobind.h>

#include <future>
#include <utility>

#include "common/link/spans.h"
#include "common/model/feature_index.h"
#include "talweg/v1/model.pb.h"

namespace talweg::python {

// A model that passes CheckModel(). It never changes.
struct IndexedModel {
  explicit IndexedModel(v1::Model checked)
      : model(std::move(checked)),
        index(std::async(std::launch::deferred,
                         [keys = View(model.feature_keys())] { return FeatureIndex(keys); })) {}
  // The keys stay where they are in a move, but not in a copy.
  IndexedModel(IndexedModel&&) = default;

  v1::Model model;
  std::shared_future<FeatureIndex> index;  // Built when rows are first scored.
};

void BindModel(nanobind::module_& scope);

}  // namespace talweg::python
