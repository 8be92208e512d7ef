#include "client/cli/text_reports.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/time/time.h"
#include "client/reports/largest_weights.h"
#include "client/reports/names.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/job/state.h"

namespace talweg::cli {
namespace {

using Row = std::vector<std::string>;

std::string Table(std::vector<Row> rows) {
  std::vector<size_t> widths(rows[0].size());
  for (Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = Printable(row[i]);
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) text += fmt::format("{:{}}", row[i], widths[i] + 2);
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

// A table of names and values, without the empty values.
std::string Facts(std::vector<Row> facts) {
  std::erase_if(facts, [](const Row& fact) { return fact[1].empty(); });
  return Table(std::move(facts));
}

std::string Figure(double value, bool known = true) {
  return known ? fmt::format("{:.6g}", value) : "";
}

std::string Gap(const v1::JobStatus& status) {
  return status.has_gap() ? fmt::format("{:.2e}", status.gap()) : "";
}

std::string Counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string State(const v1::JobStatus& status) {
  const std::string state = ReportName(status.state());
  if (!HasEnded(status))
    return fmt::format("{} {:.0f}%", state, std::floor(100 * status.progress()));
  const std::string reason = ReportName(status.stop_reason());
  return reason.empty() ? state : fmt::format("{} ({})", state, reason);
}

std::string Submitted(const v1::JobStatus& status) {
  const absl::Time time = absl::UnixEpoch() + absl::Seconds(status.submitted());
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", time, absl::LocalTimeZone());
}

std::string Resumes(const v1::Recovery& recovery) {
  if (recovery.resumes() == 0) return "";
  return fmt::format("{}, most recently at step {}", Counted(recovery.resumes(), "time"),
                     recovery.resumed_steps());
}

std::string Limit(uint64_t bytes) { return bytes > 0 ? SizeText(bytes) : "-"; }

// Says which rows the metrics are of, and which the model is fitted to.
std::string ValidationHeading(const v1::JobStatus& status) {
  const v1::Validation& validation = status.validation();
  const std::string rows = Counted(validation.rows(), "row");
  if (validation.kind() == v1::Validation::FILES)
    return fmt::format("Measured on the {} of --validate", rows);
  const bool refitted = status.state() == v1::JobStatus::SUCCEEDED &&
                        status.stop_reason() != v1::JobStatus::TIME_LIMIT;
  return fmt::format(
      "Measured on {} held out{}{}", rows,
      validation.folds() > 0 ? " in " + Counted(validation.folds(), "fold") : "",
      refitted ? fmt::format("; the model was then fitted to all {}", status.rows()) : "");
}

std::string ValidationText(const v1::JobStatus& status) {
  const auto& path = status.validation().path();
  if (path.empty()) return "";
  const bool has_l1 = std::ranges::any_of(path, [](const auto& c) { return c.l1() > 0; });
  std::vector<Row> rows(path.size() + 1);
  const auto add_column = [&](std::string name, auto cell) {
    rows[0].push_back(std::move(name));
    for (int i = 0; i < path.size(); ++i) rows[i + 1].push_back(cell(path[i]));
  };
  add_column("l2", [](const auto& c) { return Figure(c.l2()); });
  if (has_l1) add_column("l1", [](const auto& c) { return Figure(c.l1()); });
  for (int m = 0; m < path[0].metrics_size(); ++m) {
    if (!path[0].metrics(m).has_value()) continue;
    add_column(path[0].metrics(m).name(), [m](const auto& c) {
      return m < c.metrics_size() ? Figure(c.metrics(m).value()) : "";
    });
  }
  if (has_l1) add_column("non-zero", [](const auto& c) { return fmt::to_string(c.nonzero()); });
  add_column("", [&, place = 0U](const auto& c) mutable {
    const bool best = place++ == status.validation().best() && path.size() > 1;
    return std::string(best ? "<- best " : "") +
           (StoppedShort(c.stop_reason()) ? "(" + ReportName(c.stop_reason()) + ")" : "");
  });
  return fmt::format("\n{}:\n{}", ValidationHeading(status), Table(std::move(rows)));
}

std::string Classes(const v1::Model& model) {
  constexpr int kListed = 20;
  const auto& classes = model.classes();
  if (classes.size() == 2) return fmt::format("{}, {} (positive)", classes[0], classes[1]);
  const int listed = std::min(classes.size(), kListed);
  return fmt::format(
      "{}{}", fmt::join(classes.begin(), classes.begin() + listed, ", "),
      listed < classes.size() ? fmt::format(" ... ({} in all)", classes.size()) : "");
}

std::string Columns(const v1::Encoding& encoding) {
  using Column = v1::Encoding::Column;
  std::vector<std::string> parts;
  for (const auto& [type, words] :
       {std::pair(Column::NUMBER, "of numbers"), std::pair(Column::CATEGORY, "of categories"),
        std::pair(Column::TEXT, "of text"), std::pair(Column::LEFT_OUT, "left out")}) {
    const auto count = std::ranges::count(encoding.columns(), type, &Column::type);
    if (count > 0) parts.push_back(fmt::format("{} {}", count, words));
  }
  if (encoding.crosses_size() > 0)
    parts.push_back(Counted(encoding.crosses_size(), "crossed pair"));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string WeightsText(const v1::Model& model, uint64_t top) {
  const int outputs = model.intercept_size();
  std::vector<NamedWeight> listed = LargestWeights(model, top);
  for (int k = 0; k < outputs && !model.problem().no_intercept(); ++k) {
    listed.push_back({"(intercept)", outputs > 1 ? model.classes(k) : "", model.intercept(k)});
  }
  std::vector<Row> rows = {{"feature", " weight", outputs > 1 ? "class" : ""}};
  for (const auto& [feature, of_class, weight] : listed) {
    rows.push_back({feature, fmt::format("{: .6g}", weight), of_class});
  }
  return Table(std::move(rows));
}

}  // namespace

std::string ObjectiveAndGap(const v1::JobStatus& status) {
  return (status.has_objective() ? "  objective " + Figure(status.objective()) : "") +
         (status.has_gap() ? "  gap " + Gap(status) : "");
}

std::string StatusText(const v1::JobStatus& status) {
  const std::string data =
      fmt::format("{}, {}, {}", Counted(status.rows(), "row"),
                  Counted(status.features(), "feature"), Counted(status.shards(), "shard"));
  const std::string work = fmt::format("{}, {}, {} of traffic", Counted(status.steps(), "step"),
                                       Counted(status.rounds(), "round"), SizeText(status.bytes()));
  return Facts({{"job", status.job()},
                {"name", status.name()},
                {"state", State(status)},
                {"message", status.message()},
                {"objective", Figure(status.objective(), status.has_objective())},
                {"gap", Gap(status)},
                {"bound", Figure(status.bound(), status.has_bound())},
                {"data", status.rows() > 0 ? data : ""},
                {"work", status.rows() > 0 ? work : ""},
                {"time", fmt::format("{:.3f} s loading, {:.3f} s solving", status.load_seconds(),
                                     status.solve_seconds())},
                {"resumed", Resumes(status.recovery())}}) +
         ValidationText(status);
}

std::string StatusLine(const v1::JobStatus& status) {
  const std::string steps = status.steps() > 0 ? "  " + Counted(status.steps(), "step") : "";
  return fmt::format("{}{}{}\n", State(status), steps, ObjectiveAndGap(status));
}

std::string JobsText(std::span<const v1::JobStatus> jobs) {
  std::vector<Row> rows = {
      {"job", "state", "objective", "gap", "rows", "submitted", "seconds", "name"}};
  for (const v1::JobStatus& job : jobs) {
    rows.push_back({job.job(), State(job), Figure(job.objective(), job.has_objective()), Gap(job),
                    fmt::to_string(job.rows()), Submitted(job),
                    fmt::format("{:.1f}", job.load_seconds() + job.solve_seconds()), job.name()});
  }
  return Table(std::move(rows));
}

std::string WorkersText(std::span<const v1::WorkerStatus> workers) {
  std::vector<Row> rows = {
      {"worker", "name", "address", "threads", "shards", "memory", "disk", "busy", "version", ""}};
  for (const v1::WorkerStatus& worker : workers) {
    rows.push_back({fmt::to_string(worker.worker()), worker.name(), worker.address(),
                    fmt::to_string(worker.threads()), fmt::to_string(worker.shards()),
                    Limit(worker.memory()), Limit(worker.disk()),
                    fmt::format("{:.1f} s", worker.busy_seconds()), worker.version(),
                    worker.slow() ? "(slow)" : ""});
  }
  return Table(std::move(rows));
}

std::string EvaluationText(const Scorecard& evaluation) {
  std::vector<Row> rows = {{Counted(evaluation.rows, "row"), "model", "best constant"}};
  for (const auto& [name, value, constant] : evaluation.metrics) {
    if (value && constant) rows.push_back({name, Figure(*value), Figure(*constant)});
  }
  return Table(std::move(rows));
}

std::string ModelText(const v1::Model& model, uint64_t top) {
  const v1::Problem& problem = model.problem();
  const v1::JobStatus& status = model.status();
  const uint64_t nonzero = CountNonzeroWeights(model);
  const std::string facts = Facts(
      {{"name", status.name()},
       {"loss", FlagValue(problem.loss())},
       {"classes", Classes(model)},
       {"label", model.data().label_column()},
       {"weight", model.data().weight_column()},
       {"offset", model.data().offset_column()},
       {"exposure", model.data().exposure_column()},
       {"columns", Columns(model.encoding())},
       {"l2", Figure(problem.l2())},
       {"l1", Figure(problem.l1(), problem.l1() > 0)},
       {"penalised", problem.standardize() ? "as if standardized" : ""},
       {"constraint", FlagValue(problem.constraint())},
       {"bounds",
        problem.bounds().empty() ? "" : "on " + Counted(problem.bounds_size(), "feature")},
       {"method", fmt::format("{}, {} on {}", FlagName(model.method().kind()),
                              Counted(status.steps(), "step"), Counted(status.rows(), "row"))},
       {"state", State(status)},
       {"message", status.message()},
       {"objective", Figure(status.objective(), status.has_objective())},
       {"gap", Gap(status)},
       {"features", fmt::format("{}, with {}", model.feature_keys_size(),
                                Counted(nonzero, "non-zero weight"))}});
  const std::string more =
      nonzero > top ? fmt::format("({} more; --top or --json lists them)\n", nonzero - top) : "";
  return fmt::format("{}{}\n{}{}", facts, ValidationText(status), WeightsText(model, top), more);
}

}  // namespace talweg::cli
