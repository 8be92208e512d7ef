#pragma once

#include <optional>
#include <vector>

#include "common/data/file_store.h"
#include "common/data/local_files.h"
#include "talweg/internal/data.pb.h"
#include "talweg/v1/model.pb.h"

namespace talweg {

// A job's files, by their roles.
struct JobInputs {
  internal::DataLayout layout;
  std::vector<NamedFile> validation;
  std::optional<v1::Model> initial_model;
};

// Every file of `spec` has an upload id. Refuses what a glance at the files shows to be wrong.
absl::StatusOr<JobInputs> OpenJobInputs(const v1::JobSpec& spec, const FileStore& files);

}  // namespace talweg
