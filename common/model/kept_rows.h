#pragma once

#include <vector>

#include "common/model/scoring.h"

namespace talweg {

// Labelled rows in memory, for measuring models that differ only in their numbers without parsing
// the files each time. They take 16 bytes for each value.
class KeptRows {
 public:
  static absl::StatusOr<KeptRows> Read(const v1::Model& model, std::span<const NamedFile> files,
                                       ThreadPool& pool);

  // As ScoreFiles(). `model` has the features, classes and encoding that the rows were read with.
  absl::StatusOr<ScoringSummary> Score(const v1::Model& model, ThreadPool& pool,
                                       PieceHandler handler) const;

 private:
  KeptRows() = default;

  // A key is a feature's position in the model. Features that it lacks are gone.
  std::vector<ParsedRows> pieces_;
  ScoringSummary summary_;
};

}  // namespace talweg
