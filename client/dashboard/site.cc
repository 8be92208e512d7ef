#include "client/dashboard/site.h"

#include <utility>

#include "client/dashboard/page_files.h"
#include "client/reports/job_model.h"
#include "client/reports/json_reports.h"
#include "common/base/status.h"
#include "common/model/model_file.h"

namespace talweg::dashboard {
namespace {

constexpr size_t kListedWeights = 20;

Content Json(std::string text) { return {"application/json", std::move(text)}; }

absl::StatusOr<Content> PageFile(std::string_view name) {
  const auto bytes = FindPageFile(name);
  if (!bytes) return absl::NotFoundError("there is no such page");
  const char* type = name.ends_with(".html")  ? "text/html; charset=utf-8"
                     : name.ends_with(".css") ? "text/css; charset=utf-8"
                     : name.ends_with(".svg") ? "image/svg+xml"
                                              : "text/javascript; charset=utf-8";
  return Content{type, std::string(*bytes)};
}

absl::StatusOr<Content> Weights(Cluster& cluster, const std::string& job) {
  ASSIGN_OR_RETURN(const v1::JobStatus status, cluster.Status(job));
  const auto iterate = status.state() == v1::JobStatus::SUCCEEDED ? v1::GetModelRequest::RESULT
                                                                  : v1::GetModelRequest::AVERAGE;
  ASSIGN_OR_RETURN(const v1::Model model, cli::ModelOf(cluster, job, iterate));
  return Json(cli::LargestWeightsJson(model, kListedWeights));
}

absl::StatusOr<Content> ModelFile(Cluster& cluster, const std::string& job) {
  ASSIGN_OR_RETURN(v1::Model model, cli::ModelOf(cluster, job, v1::GetModelRequest::RESULT));
  Content file{.type = "application/octet-stream"};
  ASSIGN_OR_RETURN(file.body, EncodeModel(std::move(model)));
  return file;
}

}  // namespace

absl::StatusOr<Content> Get(Cluster& cluster, std::string_view path, const std::string& job) {
  if (path == "api/jobs") {
    ASSIGN_OR_RETURN(const auto jobs, cluster.Jobs());
    return Json(cli::JobsJson(jobs));
  }
  if (path == "api/workers") {
    ASSIGN_OR_RETURN(const auto workers, cluster.Workers());
    return Json(cli::WorkersJson(workers));
  }
  if (path == "api/history") {
    ASSIGN_OR_RETURN(const v1::JobHistory history, cluster.History(job));
    return Json(cli::HistoryJson(history));
  }
  if (path == "api/weights") return Weights(cluster, job);
  if (path == "api/model") return ModelFile(cluster, job);
  return PageFile(path.empty() ? "index.html" : path);
}

absl::StatusOr<Content> Post(Cluster& cluster, std::string_view path, const std::string& job) {
  if (path != "api/cancel") return absl::NotFoundError("there is no such action");
  ASSIGN_OR_RETURN(const v1::JobStatus status, cluster.Cancel(job));
  return Json(cli::StatusJson(status));
}

}  // namespace talweg::dashboard
