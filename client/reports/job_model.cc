#include "client/reports/job_model.h"

#include "common/base/status.h"
#include "common/model/model_file.h"

namespace talweg::cli {

absl::StatusOr<v1::Model> ModelOf(Cluster& cluster, const std::string& job,
                                  v1::GetModelRequest::Iterate iterate) {
  v1::GetModelRequest request;
  request.set_job(job);
  request.set_iterate(iterate);
  ASSIGN_OR_RETURN(v1::Model model, cluster.Model(request));
  if (const absl::Status check = CheckModel(model); !check.ok()) {
    return absl::InternalError(fmt::format("the job's model is unusable: {}", MessageOf(check)));
  }
  return model;
}

}  // namespace talweg::cli
