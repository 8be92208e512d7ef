#include "client/cli/export.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "client/cli/csv_cell.h"
#include "client/reports/console.h"
#include "client/reports/in_parts.h"
#include "client/reports/names.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/number.h"
#include "common/data/tables/feature_keys.h"
#include "common/link/spans.h"

namespace talweg::cli {
namespace {

// LIBLINEAR has a line for every index up to the highest, used or not.
constexpr uint64_t kMostLiblinearWeights = 200'000'000;

std::span<const double> WeightsOf(const v1::Model& model, size_t feature) {
  return View(model.weights()).subspan(feature * model.intercept_size(), model.intercept_size());
}

absl::Status Unfit(std::string_view cause) {
  return BadInput("a LIBLINEAR model cannot hold {}; --format csv can", cause);
}

// LIBLINEAR's score is for the first of two labels, and talweg's for the last.
absl::StatusOr<std::vector<int>> LiblinearLabels(const v1::Model& model) {
  std::vector<int> labels;
  for (const std::string& name : model.classes()) {
    const double label = ParseNumber(name).value_or(0.5);
    if (label != std::floor(label) || std::abs(label) > INT_MAX) {
      return Unfit(fmt::format("the class {}, which is not a small whole number", Quoted(name)));
    }
    labels.push_back(static_cast<int>(label));
  }
  if (labels.size() == 2) std::swap(labels[0], labels[1]);
  return labels;
}

// The index of each feature. A table's columns are counted from 1.
absl::StatusOr<std::vector<uint64_t>> LiblinearIndices(const v1::Model& model) {
  std::vector<uint64_t> indices(model.feature_keys().begin(), model.feature_keys().end());
  if (model.data().format() != v1::DataOptions::CSV) return indices;
  if (!model.data().offset_column().empty() || !model.data().exposure_column().empty()) {
    return Unfit("an offset or an exposure");
  }
  if (!indices.empty() && std::cmp_greater_equal(indices.back(), model.encoding().columns_size())) {
    return Unfit("a table's categories, text, crosses or missing values");
  }
  std::iota(indices.begin(), indices.end(), 1);
  return indices;
}

// Only the kind matters in predicting. LIBLINEAR's probabilities for several classes are not a
// softmax, so such a model is declared as one that has none.
std::string_view LiblinearSolver(const v1::Model& model) {
  if (model.classes().empty()) return "L2R_L2LOSS_SVR";
  const bool logistic = model.problem().loss().kind() == v1::Loss::LOGISTIC;
  return logistic && model.classes_size() == 2 ? "L2R_LR" : "L2R_L2LOSS_SVC";
}

}  // namespace

absl::Status WriteWeightsCsv(const v1::Model& model, AppendBytes append) {
  std::string top = model.intercept_size() == 1 ? "feature,weight" : "feature";
  for (int k = 0; model.intercept_size() > 1 && k < model.classes_size(); ++k) {
    top += "," + CsvCell("weight_" + model.classes(k));
  }
  RETURN_IF_ERROR(
      append(fmt::format("{}\n(intercept),{}\n", top, fmt::join(model.intercept(), ","))));

  const auto& names = model.feature_names();
  std::vector<int> order(model.feature_keys_size());
  std::iota(order.begin(), order.end(), 0);
  if (!names.empty()) {  // The order of hashes would mean nothing to the reader.
    const auto hashed = std::ranges::partition_point(
        order, [&](int j) { return !IsHashed(model.feature_keys(j)); });
    std::sort(hashed, order.end(), [&](int a, int b) { return names[a] < names[b]; });
  }
  return WriteInParts(order.size(), append, [&](size_t i, fmt::appender out) {
    const int j = order[i];
    fmt::format_to(out, "{},{}\n", CsvCell(FeatureName(model, j)),
                   fmt::join(WeightsOf(model, j), ","));
  });
}

absl::Status WriteLiblinearModel(const v1::Model& model, AppendBytes append) {
  ASSIGN_OR_RETURN(const std::vector<uint64_t> indices, LiblinearIndices(model));
  const uint64_t highest = indices.empty() ? 0 : indices.back();
  if (model.problem().loss().kind() == v1::Loss::POISSON) return Unfit("the Poisson loss");
  if (!indices.empty() && indices.front() == 0) return Unfit("the index 0");
  if (highest > kMostLiblinearWeights / model.intercept_size()) {
    return Unfit(fmt::format("an index as high as {}", highest));
  }
  ASSIGN_OR_RETURN(const std::vector<int> labels, LiblinearLabels(model));
  if (const auto& names = model.feature_names(); !names.empty()) {
    Say(fmt::format(
        "the features are numbered in the order of their columns, from 1 for {} to {} for {}",
        Quoted(names[0]), names.size(), Quoted(names[names.size() - 1])));
  }
  RETURN_IF_ERROR(append(fmt::format(
      "solver_type {}\nnr_class {}\n{}nr_feature {}\nbias 1\nw\n", LiblinearSolver(model),
      std::max(model.classes_size(), 2),
      labels.empty() ? "" : fmt::format("label {}\n", fmt::join(labels, " ")), highest)));

  const std::vector<double> zeros(model.intercept_size());
  size_t next = 0;
  return WriteInParts(highest + 1, append, [&](size_t line, fmt::appender out) {
    std::span<const double> weights = zeros;
    if (line == highest) {
      weights = View(model.intercept());
    } else if (indices[next] == line + 1) {
      weights = WeightsOf(model, next++);
    }
    fmt::format_to(out, "{}\n", fmt::join(weights, " "));
  });
}

}  // namespace talweg::cli
