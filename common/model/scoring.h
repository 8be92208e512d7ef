#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/base/thread_pool.h"
#include "common/data/files/local_files.h"
#include "common/data/layout.h"
#include "common/data/parsed_rows.h"
#include "common/model/feature_index.h"
#include "talweg/v1/model.pb.h"

namespace talweg {

struct ScoringSummary {
  uint64_t rows = 0;
  std::vector<std::string> notices;
};

// The part of the work on a piece that has to be done in the order of the input.
using InOrder = std::function<absl::Status()>;

// Runs on several pieces at once. `scores` has the model's outputs for one row after another,
// offsets included. They are finite, and may be overwritten. Both arguments stay valid for
// the function that is returned.
using PieceHandler = absl::FunctionRef<InOrder(const ParsedRows& rows, std::span<double> scores)>;

// Applies a model to files, holding one piece for each thread. What `handler` returns is called
// for one piece at a time, in order, and for none after the first error.
// `model` passes CheckModel().
absl::StatusOr<ScoringSummary> ScoreFiles(const v1::Model& model, std::span<const NamedFile> files,
                                          Purpose purpose, ThreadPool& pool, PieceHandler handler,
                                          const ScoringFlags& flags = {});
// The same with the index of the model's keys, for a model that is applied many times.
absl::StatusOr<ScoringSummary> ScoreFiles(const v1::Model& model, const FeatureIndex& index,
                                          std::span<const NamedFile> files, Purpose purpose,
                                          ThreadPool& pool, PieceHandler handler,
                                          const ScoringFlags& flags = {});

// The position of the class that a classifier predicts from one row's scores.
inline size_t PredictedClass(std::span<const double> scores) {
  if (scores.size() == 1) return scores[0] > 0 ? 1 : 0;
  return std::ranges::max_element(scores) - scores.begin();
}

// The scores of rows whose features `index` finds in the model.
void ScoreRows(const v1::Model& model, const FeatureIndex& index, const ParsedRows& rows,
               std::vector<double>& scores);

}  // namespace talweg
