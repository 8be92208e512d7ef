#include "server/jobs/job_inputs.h"

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/layout.h"
#include "common/model/model_file.h"

namespace talweg {

absl::StatusOr<JobInputs> OpenJobInputs(const v1::JobSpec& spec, const FileStore& files) {
  JobInputs inputs;
  std::vector<internal::FileLayout> training;
  for (int i = 0; i < spec.files_size(); ++i) {
    const v1::DataFile& file = spec.files(i);
    const std::string name =
        file.name().empty() ? fmt::format("file {}", i + 1) : Printable(file.name());
    const auto found = files.Find(file.upload_id());
    if (!found.ok()) return BadInput("{} has no content, and no upload has its id", name);
    if (file.role() == v1::DataFile::TRAINING) {
      internal::FileLayout& layout = training.emplace_back();
      layout.set_id(file.upload_id());
      layout.set_name(name);
      layout.set_size((*found)->size());
    } else if (file.role() == v1::DataFile::VALIDATION) {
      inputs.validation.push_back({name, *found});
    } else if (file.role() == v1::DataFile::INITIAL_MODEL) {
      ASSIGN_OR_RETURN(inputs.initial_model, ReadModel(NamedFile{name, *found}));
    } else {
      return BadInput("{} has a role that this version does not have", name);
    }
  }
  if (training.empty()) return BadInput("the job has no data files");
  ASSIGN_OR_RETURN(inputs.layout, InspectFiles(std::move(training), spec.data(), files));
  return inputs;
}

}  // namespace talweg
