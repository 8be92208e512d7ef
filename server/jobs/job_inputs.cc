#include "server/jobs/job_inputs.h"

#include <algorithm>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/layout.h"
#include "common/model/model_file.h"
#include "server/loading/on_workers/expansion.h"

namespace talweg {
namespace {

absl::StatusOr<NamedFile> OpenUpload(const v1::JobSpec& spec, int place, const FileStore& files) {
  const v1::DataFile& file = spec.files(place);
  const std::string name =
      file.name().empty() ? fmt::format("file {}", place + 1) : Printable(file.name());
  const auto found = files.Find(file.upload_id());
  if (!found.ok()) return BadInput("{} has no content, and no upload has its id", name);
  return NamedFile{name, *found};
}

}  // namespace

absl::StatusOr<JobInputs> OpenJobInputs(const v1::JobSpec& spec, const FileStore& files) {
  JobInputs inputs;
  for (int i = 0; i < spec.files_size(); ++i) {
    const v1::DataFile::Role role = spec.files(i).role();
    if (role == v1::DataFile::TRAINING) continue;
    ASSIGN_OR_RETURN(NamedFile file, OpenUpload(spec, i, files));
    if (role == v1::DataFile::VALIDATION) {
      inputs.validation.push_back(std::move(file));
    } else if (role == v1::DataFile::INITIAL_MODEL) {
      ASSIGN_OR_RETURN(inputs.initial_model, ReadModel(file));
    } else {
      return BadInput("{} has a role that this version does not have", file.name);
    }
  }
  return inputs;
}

absl::StatusOr<internal::DataLayout> InspectTrainingFiles(const v1::JobSpec& spec,
                                                          const FileStore& files) {
  std::vector<internal::FileLayout> training;
  for (int i = 0; i < spec.files_size(); ++i) {
    if (spec.files(i).role() != v1::DataFile::TRAINING) continue;
    ASSIGN_OR_RETURN(const NamedFile file, OpenUpload(spec, i, files));
    internal::FileLayout& layout = training.emplace_back();
    layout.set_id(spec.files(i).upload_id());
    layout.set_name(file.name);
    layout.set_size(file.file->size());
  }
  if (training.empty()) return BadInput("the job has no data files");
  return InspectFiles(std::move(training), spec.data(), files);
}

std::vector<std::string> WorkerPaths(const v1::JobSpec& spec) {
  std::vector<std::string> paths;
  for (const v1::DataFile& file : spec.files()) {
    if (file.has_worker_path()) paths.push_back(file.worker_path());
  }
  return paths;
}

absl::Status ExpandWorkerPaths(v1::JobSpec& spec, Scheduler& scheduler,
                               const std::stop_token& stop) {
  const absl::StatusOr paths = ExpandPathsNow(WorkerPaths(spec), scheduler, stop);
  if (stop.stop_requested()) return absl::UnavailableError("the server is shutting down");
  RETURN_IF_ERROR(paths.status());
  auto& files = *spec.mutable_files();
  files.erase(std::ranges::remove_if(files, &v1::DataFile::has_worker_path).begin(), files.end());
  for (const std::string& path : *paths) spec.add_files()->set_worker_path(path);
  return absl::OkStatus();
}

}  // namespace talweg
