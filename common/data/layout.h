#pragma once

#include <cstdint>
#include <vector>

#include "common/data/file.h"
#include "talweg/internal/data.pb.h"
#include "talweg/v1/model.pb.h"

namespace talweg {

// Works out the format and the columns of training files, given their ids, names and sizes.
absl::StatusOr<internal::DataLayout> InspectFiles(std::vector<internal::FileLayout> files,
                                                  const v1::DataOptions& options,
                                                  const FileSource& source);

// Predicting needs no label and no weight. Both need the offset, if the model was trained with one.
enum class Purpose { kPredict, kEvaluate };

// The same for files that a model is applied to, so that rows get the model's keys. Columns are
// matched by name, and those that the model does not know are skipped.
absl::StatusOr<internal::DataLayout> InspectFilesForModel(std::vector<internal::FileLayout> files,
                                                          const v1::Model& model, Purpose purpose,
                                                          const FileSource& source);

// Cuts the files into pieces of about `piece_bytes`, in order. Each row is in exactly one.
absl::StatusOr<std::vector<internal::Piece>> CutIntoPieces(const internal::DataLayout& layout,
                                                           uint64_t piece_bytes,
                                                           const FileSource& source);

}  // namespace talweg
