#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "common/data/files/file_store.h"
#include "common/data/files/local_files.h"
#include "talweg/internal/data.pb.h"
#include "talweg/v1/model.pb.h"

// No file of `spec` has inline content. These refuse what a glance at the files shows to be wrong.
namespace talweg {

class Scheduler;

// The files of a job that the server reads itself.
struct JobInputs {
  std::vector<NamedFile> validation;
  std::optional<v1::Model> initial_model;
};

absl::StatusOr<JobInputs> OpenJobInputs(const v1::JobSpec& spec, const FileStore& files);

absl::StatusOr<internal::DataLayout> InspectTrainingFiles(const v1::JobSpec& spec,
                                                          const FileStore& files);

// Empty unless the training files are on the workers.
std::vector<std::string> WorkerPaths(const v1::JobSpec& spec);

// Puts the files that the connected workers have in the place of the folders and patterns.
absl::Status ExpandWorkerPaths(v1::JobSpec& spec, Scheduler& scheduler,
                               const std::stop_token& stop);

}  // namespace talweg
