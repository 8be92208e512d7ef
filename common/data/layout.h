#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/data/files/file.h"
#include "talweg/internal/data.pb.h"
#include "talweg/v1/model.pb.h"

namespace talweg {

class FileEnds;

// What a model keeps of the options that its training files were read with. The rest describes
// those files alone.
v1::DataOptions OptionsForModel(v1::DataOptions options);

// The first flag in `options` that only tables can follow, or null.
const char* FirstTableFlag(const v1::DataOptions& options);

// Works out the format and the columns of training files, given their ids, names and sizes.
absl::StatusOr<internal::DataLayout> InspectFiles(std::vector<internal::FileLayout> files,
                                                  const v1::DataOptions& options,
                                                  const FileSource& source);

// The same for files that are not all at hand. The first that has a header must be.
absl::StatusOr<internal::DataLayout> InspectFiles(std::vector<internal::FileLayout> files,
                                                  const v1::DataOptions& options, FileEnds& ends);

// For a layout that a peer has sent: whether the file's rows lie within it, and have a table.
bool IsSoundFile(const internal::FileLayout& file, const internal::DataLayout& layout);

// Predicting needs no label and no weight. Both need the offset, if the model was trained with one.
enum class Purpose { kPredict, kEvaluate };

// What the user says of the tables that a model is applied to.
struct ScoringFlags {
  // The columns whose cells go into ParsedRows::kept.
  std::span<const std::string> kept;
  // Overrules the content. The model's own mark only settles what the content leaves open.
  v1::DataOptions::Decimal decimal = v1::DataOptions::DECIMAL_UNSPECIFIED;
};

// InspectFiles() for files that a model is applied to, so that rows get the model's keys. Columns
// are matched by name, and those that the model does not know are skipped.
absl::StatusOr<internal::DataLayout> InspectFilesForModel(std::vector<internal::FileLayout> files,
                                                          const v1::Model& model, Purpose purpose,
                                                          const FileSource& source,
                                                          const ScoringFlags& flags = {});

}  // namespace talweg
