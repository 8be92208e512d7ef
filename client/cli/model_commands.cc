// The commands that work on a model file.

#include <utility>

#include "client/cli/commands.h"
#include "client/cli/export.h"
#include "client/cli/interruption.h"
#include "client/cli/output_file.h"
#include "client/cli/prediction_csv.h"
#include "client/cli/text_reports.h"
#include "client/reports/console.h"
#include "client/reports/json_reports.h"
#include "client/reports/names.h"
#include "common/base/atomic_file.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/model/evaluation.h"
#include "common/model/model_file.h"
#include "common/model/scoring.h"

namespace talweg::cli {
namespace {

// The model, with the columns that the flags name in place of those of its training data.
absl::StatusOr<v1::Model> ReadModelForData(const Arguments& arguments) {
  ASSIGN_OR_RETURN(v1::Model model, ReadModel(arguments.model));
  const v1::DataOptions& flags = arguments.spec.data();
  if (flags.format() != v1::DataOptions::FORMAT_UNSPECIFIED &&
      flags.format() != model.data().format()) {
    return BadInput("--format {} does not fit the model, which was trained on {} data",
                    FlagName(flags.format()), FlagName(model.data().format()));
  }
  const char* table_flag = arguments.kept_columns.empty() ? FirstTableFlag(flags) : "--keep";
  if (table_flag != nullptr && model.data().format() != v1::DataOptions::CSV) {
    return BadInput("{} is for tables, but the model is for LIBSVM", table_flag);
  }
  model.mutable_data()->MergeFrom(flags);
  return model;
}

ScoringFlags ScoringFlagsOf(const Arguments& arguments) {
  return {.kept = arguments.kept_columns, .decimal = arguments.spec.data().decimal()};
}

absl::Status WritePredictions(const v1::Model& model, std::span<const NamedFile> files,
                              const ScoringFlags& flags, ThreadPool& pool, AppendBytes append) {
  const PredictionCsv csv(model, flags.kept);
  // Held back, so that input that is refused at once leaves no output.
  std::string_view header = csv.header();
  const auto format = [&](const ParsedRows& rows, std::span<double> scores) -> InOrder {
    return [&, lines = csv.Lines(rows, scores)] {
      RETURN_IF_ERROR(append(std::exchange(header, "")));
      return append(lines);
    };
  };
  ASSIGN_OR_RETURN(const ScoringSummary summary,
                   ScoreFiles(model, files, Purpose::kPredict, pool, format, flags));
  for (const std::string& notice : summary.notices) Say(notice);
  return append(header);
}

bool WritesToFile(const Arguments& arguments) { return arguments.output.value_or("-") != "-"; }

// To the file of -o, or else to standard output.
Outcome WriteOutput(const Arguments& arguments,
                    absl::FunctionRef<absl::Status(AppendBytes)> write) {
  if (!WritesToFile(arguments)) return DoneIf(write(Print));
  const DeferredInterruption interruption;  // So that no half-written file is left behind.
  return DoneIf(WriteAtomically(*arguments.output, [&](AppendBytes append) {
    return write([&](std::string_view lines) {
      return interruption.requested() ? absl::CancelledError("interrupted") : append(lines);
    });
  }));
}

}  // namespace

Outcome Predict(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const v1::Model model, ReadModelForData(arguments));
  ASSIGN_OR_RETURN(const std::vector<NamedFile> files, WritesToFile(arguments)
                                                           ? OpenDataAndCheckOutput(arguments)
                                                           : OpenInputs(arguments.data));
  ThreadPool pool(arguments.ThreadsOrDefault());
  return WriteOutput(arguments, [&](AppendBytes append) {
    return WritePredictions(model, files, ScoringFlagsOf(arguments), pool, append);
  });
}

Outcome Export(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const v1::Model model, ReadModel(arguments.model));
  if (WritesToFile(arguments)) RETURN_IF_ERROR(OpenDataAndCheckOutput(arguments).status());
  return WriteOutput(arguments, [&](AppendBytes append) {
    return arguments.for_liblinear ? WriteLiblinearModel(model, append)
                                   : WriteWeightsCsv(model, append);
  });
}

Outcome Eval(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const v1::Model model, ReadModelForData(arguments));
  ASSIGN_OR_RETURN(const std::vector<NamedFile> files, OpenInputs(arguments.data));
  ThreadPool pool(arguments.ThreadsOrDefault());
  ASSIGN_OR_RETURN(const Scorecard evaluation,
                   Evaluate(model, files, pool, ScoringFlagsOf(arguments)));
  if (const std::string& weight = arguments.spec.data().weight_column();
      !weight.empty() && !evaluation.weighted) {
    return BadInput("--weight: the data has no column {}", Quoted(weight));
  }
  for (const std::string& notice : evaluation.notices) Say(notice);
  return DoneIf(Print(arguments.json ? EvaluationJson(evaluation) : EvaluationText(evaluation)));
}

Outcome Show(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const v1::Model model, ReadModel(arguments.model));
  return DoneIf(PrintModel(model, arguments));
}

absl::Status PrintModel(const v1::Model& model, const Arguments& arguments) {
  return arguments.json ? WriteModelJson(model, Print) : Print(ModelText(model, arguments.top));
}

}  // namespace talweg::cli
