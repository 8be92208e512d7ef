#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/atomic_file.h"
#include "common/data/files/local_files.h"
#include "talweg/v1/model.pb.h"

// docs/model-format.md describes the bytes.
namespace talweg {

// Refuses a model whose parts do not fit together, or that holds a number that is not finite.
absl::Status CheckModel(const v1::Model& model);

// The bytes of a model file. What differs between two runs of one job (its id, timings, traffic
// and notices) is left out, so that the same job gives the same file.
absl::Status EncodeModel(v1::Model model, AppendBytes append);
absl::StatusOr<std::string> EncodeModel(v1::Model model);
// Replaces `path` with them all at once.
absl::Status WriteModel(const std::filesystem::path& path, v1::Model model);

// A model that passes CheckModel(). A foreign, newer, cut-off or damaged file is InvalidArgument.
absl::StatusOr<v1::Model> ReadModel(const NamedFile& input);
absl::StatusOr<v1::Model> ReadModel(const std::filesystem::path& path);
// The one file that a model's path stands for.
absl::StatusOr<NamedFile> OpenModel(const std::filesystem::path& path);

}  // namespace talweg
