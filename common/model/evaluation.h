#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/model/kept_rows.h"
#include "common/model/scoring.h"

namespace talweg {

struct Scorecard {
  // Both numbers are empty where the metric is not defined.
  struct Metric {
    std::string name;
    std::optional<double> value;
    // The best that one prediction for all of these rows can do.
    std::optional<double> constant;
  };

  uint64_t rows = 0;
  bool weighted = false;
  // loss, accuracy and auc for a classifier; loss, rmse and mae otherwise.
  std::vector<Metric> metrics;
  std::vector<std::string> notices;
};

// Measures a model on labelled rows, with its weight column if they have it. A row of a class that
// the model lacks counts as wrong in the accuracy, and is left out of the loss and the AUC. The AUC
// and the constants of a regression need ranks, which take 16 bytes a row.
absl::StatusOr<Scorecard> Evaluate(const v1::Model& model, std::span<const NamedFile> files,
                                   ThreadPool& pool, const ScoringFlags& flags = {});
absl::StatusOr<Scorecard> Evaluate(const v1::Model& model, const KeptRows& rows, ThreadPool& pool);

}  // namespace talweg
