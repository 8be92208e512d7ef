#include "client/cli/job_flags.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "client/reports/names.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/bounds_file.h"
#include "common/data/number.h"

namespace talweg::cli {
namespace {

using v1::Constraint;
using v1::DataOptions;
using v1::JobSpec;
using v1::Method;
using v1::Problem;
using v1::Selection;

absl::StatusOr<double> Number(const std::string& text) {
  if (const std::optional<double> number = ParseNumber(text)) return *number;
  return BadInput("{} is not a number", Quoted(text));
}

absl::StatusOr<double> Bound(const std::string& text) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (text == "inf" || text == "+inf") return kInfinity;
  return text == "-inf" ? -kInfinity : Number(text);
}

absl::StatusOr<double> Seconds(const std::string& text) {
  if (const std::optional<double> number = ParseNumber(text)) return *number;
  if (absl::Duration time; absl::ParseDuration(text, &time)) return absl::ToDoubleSeconds(time);
  return BadInput("{} is not a time such as 90, 90s or 1h30m", Quoted(text));
}

template <class T, uint64_t kLeast = 1>
absl::StatusOr<T> Count(const std::string& text) {
  ASSIGN_OR_RETURN(const uint64_t count, ParseCount(text, kLeast, std::numeric_limits<T>::max()));
  return static_cast<T>(count);
}

absl::StatusOr<std::string> Utf8(const std::string& text) {
  if (!IsUtf8(text)) return BadInput("{} is not UTF-8", Quoted(text));
  return text;
}

template <class Enum>
absl::StatusOr<Enum> Choice(const std::string& text) {
  ASSIGN_OR_RETURN(const int value,
                   ParseFlagName(*google::protobuf::GetEnumDescriptor<Enum>(), text));
  return static_cast<Enum>(value);
}

absl::StatusOr<bool> On(const std::string&) { return true; }

template <class Message>
Message& PartOf(JobSpec& spec) {
  if constexpr (std::is_same_v<Message, DataOptions>) {
    return *spec.mutable_data();
  } else if constexpr (std::is_same_v<Message, Problem>) {
    return *spec.mutable_problem();
  } else if constexpr (std::is_same_v<Message, Method>) {
    return *spec.mutable_method();
  } else if constexpr (std::is_same_v<Message, Selection>) {
    return *spec.mutable_selection();
  } else {
    return spec;
  }
}

template <class Message, class Value>
void Store(JobSpec& spec, void (Message::*setter)(Value), Value value) {
  (PartOf<Message>(spec).*setter)(value);
}

template <class Message>
void Store(JobSpec& spec, std::string* (Message::*field)(), std::string value) {
  *(PartOf<Message>(spec).*field)() = std::move(value);
}

// Parses a flag into one field of the job.
template <auto kField, auto kParse>
absl::Status Set(const std::string& text, Arguments& arguments) {
  ASSIGN_OR_RETURN(auto value, kParse(text));
  Store(arguments.spec, kField, std::move(value));
  return absl::OkStatus();
}

std::vector<std::string> NameAndParameters(const std::string& text) {
  return absl::StrSplit(text, absl::MaxSplits(':', 1));
}

absl::Status SetLoss(const std::string& text, Arguments& arguments) {
  const std::vector<std::string> parts = NameAndParameters(text);
  v1::Loss& loss = *arguments.spec.mutable_problem()->mutable_loss();
  ASSIGN_OR_RETURN(const auto kind, Choice<v1::Loss::Kind>(parts[0]));
  loss.set_kind(kind);
  if (parts.size() > 1) {
    ASSIGN_OR_RETURN(const double parameter, Number(parts[1]));
    loss.set_parameter(parameter);
  }
  return absl::OkStatus();
}

absl::Status SetConstraint(const std::string& text, Arguments& arguments) {
  const std::vector<std::string> parts = NameAndParameters(text);
  Constraint& set = *arguments.spec.mutable_problem()->mutable_constraint();
  ASSIGN_OR_RETURN(const auto kind, Choice<Constraint::Kind>(parts[0]));
  set.set_kind(kind);
  if (kind == Constraint::BOX) {
    const std::vector<std::string> bounds = absl::StrSplit(parts.back(), ',');
    if (bounds.size() != 2) return BadInput("a box needs two bounds, as in box:-1,1");
    ASSIGN_OR_RETURN(const double lower, Bound(bounds[0]));
    ASSIGN_OR_RETURN(const double upper, Bound(bounds[1]));
    set.set_lower(lower);
    set.set_upper(upper);
  } else if (parts.size() > 1) {
    ASSIGN_OR_RETURN(const double size, Number(parts[1]));
    set.set_size(size);
  }
  return absl::OkStatus();
}

absl::Status SetBounds(const std::string& text, Arguments& arguments) {
  arguments.bounds_file = text;
  return absl::OkStatus();
}

// A number is the problem's penalty. A list, or auto, gives candidates for it.
template <auto kSingle, auto kCandidates>
absl::Status SetPenalty(const std::string& text, Arguments& arguments) {
  const std::vector<std::string> parts = absl::StrSplit(text, ',');
  if (parts.size() == 1 && text != "auto") return Set<kSingle, Number>(text, arguments);
  if (parts.size() == 2 && parts[0] == "0" && !parts[1].empty() &&
      std::ranges::all_of(parts[1], absl::ascii_isdigit)) {
    return BadInput("{0} may have a decimal comma; write 0.{1} for one number, or 0.0,{1} for two",
                    Quoted(text), parts[1]);
  }
  Selection::Candidates& candidates = *(arguments.spec.mutable_selection()->*kCandidates)();
  candidates.set_automatic(parts.size() == 1);
  for (size_t i = 0; i < parts.size() && !candidates.automatic(); ++i) {
    ASSIGN_OR_RETURN(const double value, Number(std::string(absl::StripAsciiWhitespace(parts[i]))));
    candidates.add_values(value);
  }
  return absl::OkStatus();
}

absl::Status SetValidation(const std::string& text, Arguments& arguments) {
  const bool percent = text.ends_with('%');
  if (const std::optional<double> number =
          ParseNumber(percent ? text.substr(0, text.size() - 1) : text)) {
    arguments.spec.mutable_selection()->set_fraction(percent ? *number / 100 : *number);
  } else {
    arguments.validation_file = text;
  }
  return absl::OkStatus();
}

absl::Status SetInitialModel(const std::string& text, Arguments& arguments) {
  arguments.initial_model = text;
  return absl::OkStatus();
}

absl::Status SetBatch(const std::string& text, Arguments& arguments) {
  return text == "all" ? Set<&Method::set_batch_all, On>(text, arguments)
                       : Set<&Method::set_batch_rows, Count<uint64_t>>(text, arguments);
}

absl::StatusOr<bool> Off(const std::string&) { return false; }

absl::StatusOr<std::string> Separator(const std::string& text) {
  return text == "tab" || text == "\\t" ? "\t" : Utf8(text);
}

template <google::protobuf::RepeatedPtrField<std::string>* (DataOptions::*kList)()>
absl::Status AddColumns(const std::string& text, Arguments& arguments) {
  ASSIGN_OR_RETURN(const std::vector<std::string> columns, ParseColumns(text));
  (arguments.spec.mutable_data()->*kList)()->Add(columns.begin(), columns.end());
  return absl::OkStatus();
}

absl::Status AddCategorical(const std::string& text, Arguments& arguments) {
  return text == "all" ? Set<&DataOptions::set_all_categorical, On>(text, arguments)
                       : AddColumns<&DataOptions::mutable_categorical_columns>(text, arguments);
}

absl::Status AddCross(const std::string& text, Arguments& arguments) {
  if (text == "all") return Set<&DataOptions::set_cross_all, On>(text, arguments);
  ASSIGN_OR_RETURN(const std::vector<std::string> columns, ParseColumns(text));
  if (columns.size() != 2) return BadInput("name two columns, and repeat the flag for more pairs");
  DataOptions::Cross& cross = *arguments.spec.mutable_data()->add_crosses();
  cross.set_first(columns[0]);
  cross.set_second(columns[1]);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::JobSpec> SpecWithBounds(const Arguments& arguments) {
  v1::JobSpec spec = arguments.spec;
  if (arguments.bounds_file) {
    ASSIGN_OR_RETURN(const auto bounds, ReadBoundsFile(*arguments.bounds_file));
    spec.mutable_problem()->mutable_bounds()->Add(bounds.begin(), bounds.end());
  }
  return spec;
}

absl::StatusOr<std::vector<std::string>> ParseColumns(const std::string& text) {
  RETURN_IF_ERROR(Utf8(text).status());
  std::vector<std::string> columns = absl::StrSplit(text, ',', absl::SkipWhitespace());
  for (std::string& column : columns) absl::StripAsciiWhitespace(&column);
  return columns;
}

absl::StatusOr<uint64_t> ParseCount(std::string_view text, uint64_t least, uint64_t most) {
  uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end()) {
    const double number = ParseNumber(text).value_or(-1);
    if (number < 0 || number != std::floor(number)) {
      return BadInput("{} is not a whole number from {} up", Quoted(text), least);
    }
    if (number >= 0x1p64) return BadInput("{} is more than {}", Quoted(text), most);
    count = static_cast<uint64_t>(number);
  }
  if (count < least) return BadInput("{} is less than {}", count, least);
  if (count > most) return BadInput("{} is more than {}", count, most);
  return count;
}

std::vector<JobFlag> AllJobFlags() {
  constexpr const char* kData = "Data (a column is a name, or a place counted from 1)";
  constexpr const char* kProblem = "Problem";
  constexpr const char* kChoice =
      "Model choice (--l2 or --l1 with A,B,C or auto picks by held-out loss)";
  constexpr const char* kMethod = "Method";
  constexpr const char* kClassical = "Methods other than auto";
  constexpr const char* kJob = "Job";
  return {
      {kData, "--label", "COLUMN", "What to predict",
       Set<&DataOptions::mutable_label_column, Utf8>},
      {kData, "--weight", "COLUMN", "The weight of each row",
       Set<&DataOptions::mutable_weight_column, Utf8>},
      {kData, "--offset", "COLUMN", "A fixed term in each row's score",
       Set<&DataOptions::mutable_offset_column, Utf8>},
      {kData, "--exposure", "COLUMN", "An offset of its logarithm, for counts",
       Set<&DataOptions::mutable_exposure_column, Utf8>},
      {kData, "--ignore", "COLUMNS", "Columns to leave out, separated by commas",
       AddColumns<&DataOptions::mutable_ignored_columns>, true},
      {kData, "--categorical", "COLUMNS", "A feature for each value, even of numbers; or all",
       AddCategorical, true},
      {kData, "--text", "COLUMNS", "A feature for each word and each pair of words",
       AddColumns<&DataOptions::mutable_text_columns>, true},
      {kData, "--cross", "A,B|all", "A feature for each pair of values of two columns", AddCross,
       true},
      {kData, "--min-count", "N", "Leave out values, words and pairs of under N rows",
       Set<&DataOptions::set_min_count, Count<uint64_t>>},

      {kFileFlags, "--format", "FORMAT", "libsvm or csv (default: from extension, then content)",
       Set<&DataOptions::set_format, Choice<DataOptions::Format>>},
      {kFileFlags, "--max-bad-rows", "N", "Skip up to N faulty rows (default: 0)",
       Set<&DataOptions::set_max_bad_rows, Count<uint64_t, 0>>},
      {kFileFlags, "--no-header", nullptr, "The first row of a table is data",
       Set<&DataOptions::set_no_header, On>},
      {kFileFlags, "--header", nullptr, "It names the columns, even if it looks like data",
       Set<&DataOptions::set_no_header, Off>},
      {kFileFlags, "--separator", "CHAR", "Such as | or tab (default: comma, semicolon or tab)",
       Set<&DataOptions::mutable_separator, Separator>},
      {kFileFlags, "--quote", "QUOTE", "double (default), or none if quotes are plain text",
       Set<&DataOptions::set_quote, Choice<DataOptions::Quote>>},
      {kFileFlags, "--decimal", "MARK", "point or comma (default: from the content)",
       Set<&DataOptions::set_decimal, Choice<DataOptions::Decimal>>},

      {kProblem, "--loss", "LOSS",
       "logistic, hinge, squared-hinge, squared, huber:D,\n"
       "quantile[:Q] or poisson (default: from the labels)",
       SetLoss},
      {kProblem, "--l2", "X",
       "Add X/2 times the squared norm of the weights\n"
       "(default: 1/rows, or 0 with --l1 or a bounded set;\n"
       "a row counts as often as its weight says, and\n"
       "quantile also divides by the labels' deviation)",
       SetPenalty<&Problem::set_l2, &Selection::mutable_l2>},
      {kProblem, "--l1", "X", "Add X times the sum of the absolute weights",
       SetPenalty<&Problem::set_l1, &Selection::mutable_l1>},
      {kProblem, "--standardize", nullptr, "Penalise as if every feature had unit variance",
       Set<&Problem::set_standardize, On>},
      {kProblem, "--constraint", "SET", "l2-ball:B, l1-ball:B, simplex[:S], box:LO,HI or nonneg",
       SetConstraint},
      {kProblem, "--bounds", "FILE", "A box for each feature: CSV of feature,lower,upper",
       SetBounds},
      {kProblem, "--no-intercept", nullptr, "Fix the intercept at 0",
       Set<&Problem::set_no_intercept, On>},

      {kChoice, "--validate", "FILE|FRACTION",
       "Measure on these rows, or on this share of DATA\n(default when picking a penalty: 0.2)",
       SetValidation},
      {kChoice, "--folds", "K", "Cross-validate instead",
       Set<&Selection::set_folds, Count<uint32_t, 2>>},
      {kChoice, "--init", "MODEL", "Start from a model, matching features by name",
       SetInitialModel},

      {kMethod, "--method", "METHOD",
       "auto (default), gd, sgd, momentum, nesterov, adagrad,\nrmsprop or adam",
       Set<&Method::set_kind, Choice<Method::Kind>>},
      {kMethod, "--tol", "X", "auto stops at gap <= X * objective (default: 1e-4)",
       Set<&Method::set_tolerance, Number>},
      {kMethod, "--time-limit", "TIME", "Stop solving after so many seconds, or 5m or 2h",
       Set<&JobSpec::set_time_limit, Seconds>},
      {kMethod, "--seed", "N", "Seeds the sampling and the held-out rows (default: 0)",
       Set<&JobSpec::set_seed, Count<uint64_t, 0>>},

      {kClassical, "--steps", "T", "Take T steps", Set<&Method::set_steps, Count<uint64_t>>},
      {kClassical, "--passes", "P", "Sample P times the number of rows (default: 10)",
       Set<&Method::set_passes, Number>},
      {kClassical, "--epsilon", "E", "Take the steps that guarantee an expected error of E",
       Set<&Method::set_epsilon, Number>},
      {kClassical, "--one-pass", nullptr, "Use each row in exactly one step",
       Set<&Method::set_one_pass, On>},
      {kClassical, "--batch", "M|all", "Rows in a step (default: 64; for gd, all)", SetBatch},
      {kClassical, "--step-size", "X", "(default: the theorem's, else found by a short trial)",
       Set<&Method::set_step_size, Number>},
      {kClassical, "--schedule", "NAME", "constant, inverse-sqrt or inverse",
       Set<&Method::set_schedule, Choice<Method::Schedule>>},
      {kClassical, "--local-steps", "H", "Steps on each shard between two averagings",
       Set<&Method::set_local_steps, Count<uint32_t>>},
      {kClassical, "--staleness", "S", "How many steps old a gradient may be",
       Set<&Method::set_staleness, Count<uint32_t, 0>>},
      {kClassical, "--output", "ITERATE", "best (default), average or last; the file is -o",
       Set<&Method::set_output, Choice<Method::Output>>},

      {kJob, "--name", "TEXT", "A label for the job", Set<&JobSpec::mutable_name, Utf8>},
      {kJob, "--shards", "N", "Parts to cut the rows into (default: from their size)",
       Set<&JobSpec::set_shards, Count<uint32_t>>},
      {kJob, "--on-workers", nullptr, "DATA is below the workers' --data-root; upload no rows",
       [](const std::string&, Arguments& arguments) {
         arguments.on_workers = true;
         return absl::OkStatus();
       }},
  };
}

}  // namespace talweg::cli
