#include "client/reports/json_reports.h"

#include <fmt/compile.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "client/reports/in_parts.h"
#include "client/reports/largest_weights.h"
#include "client/reports/names.h"
#include "common/base/status.h"

namespace talweg::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string Dump(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

Json OrNull(bool known, double value) { return known ? Json(value) : Json(); }
Json OrNull(std::optional<double> value) { return value ? Json(*value) : Json(); }
Json OrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <class Range>
Json Array(const Range& items) {
  return Json::array_t(items.begin(), items.end());
}

Json CandidateObject(const v1::Validation::Candidate& candidate) {
  Json object = {{"l2", candidate.l2()}, {"l1", candidate.l1()}};
  for (const v1::Validation::Metric& metric : candidate.metrics()) {
    object[metric.name()] = OrNull(metric.has_value(), metric.value());
  }
  object["nonzero"] = candidate.nonzero();
  object["stop_reason"] = OrNull(ReportName(candidate.stop_reason()));
  return object;
}

// The best candidate's keys stand beside those of the whole.
Json ValidationObject(const v1::Validation& validation) {
  if (std::cmp_greater_equal(validation.best(), validation.path_size())) return {};
  Json object = {{"kind", ReportName(validation.kind())},
                 {"folds", validation.folds() > 0 ? Json(validation.folds()) : Json()},
                 {"rows", validation.rows()}};
  object.update(CandidateObject(validation.path(static_cast<int>(validation.best()))));
  for (const auto& candidate : validation.path())
    object["path"].push_back(CandidateObject(candidate));
  return object;
}

Json StatusObject(const v1::JobStatus& status) {
  return {{"job", status.job()},
          {"name", status.name()},
          {"state", ReportName(status.state())},
          {"stop_reason", OrNull(ReportName(status.stop_reason()))},
          {"message", status.message()},
          {"notices", Array(status.notices())},
          {"objective", OrNull(status.has_objective(), status.objective())},
          {"gap", OrNull(status.has_gap(), status.gap())},
          {"bound", OrNull(status.has_bound(), status.bound())},
          {"progress", status.progress()},
          {"steps", status.steps()},
          {"rounds", status.rounds()},
          {"bytes", status.bytes()},
          {"load_seconds", status.load_seconds()},
          {"solve_seconds", status.solve_seconds()},
          {"rows", status.rows()},
          {"features", status.features()},
          {"shards", status.shards()},
          {"submitted", OrNull(status.submitted() > 0, status.submitted())},
          {"parsed_bytes", status.parsed_bytes()},
          {"checkpoints", status.recovery().checkpoints()},
          {"checkpoint_seconds", status.recovery().checkpoint_seconds()},
          {"resumes", status.recovery().resumes()},
          {"resumed_steps", status.recovery().resumed_steps()},
          {"validation", ValidationObject(status.validation())}};
}

// Writes item(0) ... item(count - 1) as an array.
template <class Item>
absl::Status WriteArray(int count, AppendBytes append, Item item) {
  RETURN_IF_ERROR(append("["));
  RETURN_IF_ERROR(WriteInParts(count, append, [&](size_t i, fmt::appender out) {
    if (i > 0) *out++ = ',';
    item(static_cast<int>(i), out);
  }));
  return append("]");
}

}  // namespace

std::string StatusJson(const v1::JobStatus& status) { return Dump(StatusObject(status)) + '\n'; }

std::string JobsJson(std::span<const v1::JobStatus> jobs) {
  Json list = Json::array();
  for (const v1::JobStatus& job : jobs) list.push_back(StatusObject(job));
  return Dump(list) + '\n';
}

std::string WorkersJson(std::span<const v1::WorkerStatus> workers) {
  Json list = Json::array();
  for (const v1::WorkerStatus& worker : workers) {
    list.push_back({{"worker", worker.worker()},
                    {"name", worker.name()},
                    {"address", worker.address()},
                    {"threads", worker.threads()},
                    {"shards", worker.shards()},
                    {"version", worker.version()},
                    {"memory", worker.memory()},
                    {"disk", worker.disk()},
                    {"busy_seconds", worker.busy_seconds()},
                    {"slow", worker.slow()},
                    {"has_data_root", worker.has_data_root()},
                    {"instruction_set", worker.instruction_set()}});
  }
  return Dump(list) + '\n';
}

std::string HistoryJson(const v1::JobHistory& history) {
  Json list = Json::array();
  for (const v1::JobHistory::Point& point : history.points()) {
    list.push_back({{"steps", point.steps()},
                    {"solve_seconds", point.solve_seconds()},
                    {"objective", OrNull(point.has_objective(), point.objective())},
                    {"gap", OrNull(point.has_gap(), point.gap())},
                    {"bound", OrNull(point.has_bound(), point.bound())}});
  }
  return Dump(list) + '\n';
}

std::string LargestWeightsJson(const v1::Model& model, uint64_t count) {
  Json largest = Json::array();
  for (const auto& [feature, of_class, weight] : LargestWeights(model, count)) {
    largest.push_back({{"feature", feature}, {"class", OrNull(of_class)}, {"weight", weight}});
  }
  return Dump({{"steps", model.status().steps()},
               {"weights", model.weights_size()},
               {"nonzero", CountNonzeroWeights(model)},
               {"largest", std::move(largest)}}) +
         '\n';
}

std::string DeletionJson(const std::string& job) {
  return Dump({{"job", job}, {"deleted", true}}) + '\n';
}

std::string EvaluationJson(const Scorecard& evaluation) {
  Json report = {{"rows", evaluation.rows}, {"weighted", evaluation.weighted}};
  Json constant;
  for (const Scorecard::Metric& metric : evaluation.metrics) {
    report[metric.name] = OrNull(metric.value);
    constant[metric.name] = OrNull(metric.constant);
  }
  report["constant"] = std::move(constant);
  report["notices"] = Array(evaluation.notices);
  return Dump(report) + '\n';
}

absl::Status WriteModelJson(const v1::Model& model, AppendBytes append) {
  std::string head = Dump({{"loss", FlagValue(model.problem().loss())},
                           {"l2", model.problem().l2()},
                           {"l1", model.problem().l1()},
                           {"standardize", model.problem().standardize()},
                           {"constraint", OrNull(FlagValue(model.problem().constraint()))},
                           {"steps", model.status().steps()},
                           {"classes", Array(model.classes())},
                           {"intercept", Array(model.intercept())}});
  head.pop_back();  // The object goes on.
  RETURN_IF_ERROR(append(head + R"(,"features":)"));
  const int features = model.feature_keys_size();
  RETURN_IF_ERROR(WriteArray(features, append, [&](int j, fmt::appender out) {
    if (model.feature_names().empty()) {  // Keys need no escaping, which is slow.
      fmt::format_to(out, FMT_COMPILE("\"{}\""), model.feature_keys(j));
    } else {
      fmt::format_to(out, FMT_COMPILE("{}"), Dump(model.feature_names(j)));
    }
  }));
  const int outputs = model.intercept_size();
  for (int k = 0; k < outputs; ++k) {
    RETURN_IF_ERROR(append(k == 0 ? R"(,"weights":[)" : ","));
    RETURN_IF_ERROR(WriteArray(features, append, [&](int j, fmt::appender out) {
      fmt::format_to(out, FMT_COMPILE("{}"), model.weights(j * outputs + k));
    }));
  }
  return append("]}\n");
}

}  // namespace talweg::cli
