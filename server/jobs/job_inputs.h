#pragma once

#include <optional>
#include <vector>

#include "common/data/file_store.h"
#include "common/data/local_files.h"
#include "talweg/internal/data.pb.h"
#include "talweg/v1/model.pb.h"

// Every file of `spec` has an upload id. Both refuse what a glance at the files shows to be wrong.
namespace talweg {

// The files of a job that the server reads itself.
struct JobInputs {
  std::vector<NamedFile> validation;
  std::optional<v1::Model> initial_model;
};

absl::StatusOr<JobInputs> OpenJobInputs(const v1::JobSpec& spec, const FileStore& files);

absl::StatusOr<internal::DataLayout> InspectTrainingFiles(const v1::JobSpec& spec,
                                                          const FileStore& files);

}  // namespace talweg
