#include "common/job/spec.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <set>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/base/text.h"

namespace talweg {
namespace {

constexpr uint32_t kMaxStaleness = 1000;

struct Flag {
  std::string_view name;
  bool given;
};

std::vector<std::string_view> Given(std::initializer_list<Flag> flags) {
  std::vector<std::string_view> names;
  for (const Flag& flag : flags) {
    if (flag.given) names.push_back(flag.name);
  }
  return names;
}

absl::Status Positive(std::string_view what, bool given, double value) {
  if (!given || (std::isfinite(value) && value > 0)) return absl::OkStatus();
  return BadInput("{} must be a positive number, not {}", what, value);
}

absl::Status NotNegative(std::string_view what, double value) {
  if (std::isfinite(value) && value >= 0) return absl::OkStatus();
  return BadInput("{} must be 0 or a positive number, not {}", what, value);
}

absl::Status AtMost(std::string_view what, uint64_t value, uint64_t limit) {
  if (value <= limit) return absl::OkStatus();
  return BadInput("{} must be at most {}, not {}", what, limit, value);
}

absl::Status Ordered(std::string_view what, double lower, double upper) {
  if (lower <= upper && lower < INFINITY && upper > -INFINITY) return absl::OkStatus();
  return BadInput("{}: no weight lies between {} and {}", what, lower, upper);
}

absl::Status ValidateLoss(const v1::Loss& loss) {
  if (loss.kind() == v1::Loss::HUBER) {
    if (!loss.has_parameter()) return BadInput("--loss huber needs its limit, as in huber:1.35");
    return Positive("the limit of --loss huber", true, loss.parameter());
  }
  if (!loss.has_parameter()) return absl::OkStatus();
  if (loss.kind() != v1::Loss::QUANTILE) {
    return BadInput("only --loss huber and --loss quantile take a number");
  }
  if (loss.parameter() > 0 && loss.parameter() < 1) return absl::OkStatus();
  return BadInput("the level of --loss quantile must lie between 0 and 1, not {}",
                  loss.parameter());
}

absl::Status ValidateConstraint(const v1::Constraint& set) {
  const bool ball = set.kind() == v1::Constraint::L2_BALL || set.kind() == v1::Constraint::L1_BALL;
  if (ball && !set.has_size()) return BadInput("--constraint needs a radius, as in l2-ball:10");
  if (!ball && set.kind() != v1::Constraint::SIMPLEX && set.has_size()) {
    return BadInput("--constraint takes a size only for a ball or the simplex");
  }
  if (set.kind() != v1::Constraint::BOX && (set.lower() != 0 || set.upper() != 0)) {
    return BadInput("--constraint takes a lower and an upper bound only for a box");
  }
  RETURN_IF_ERROR(Positive("the size of --constraint", set.has_size(), set.size()));
  return Ordered("--constraint box", set.lower(), set.upper());
}

absl::Status ValidateBounds(const v1::Problem& problem) {
  if (!problem.bounds().empty() &&
      problem.constraint().kind() != v1::Constraint::KIND_UNSPECIFIED) {
    return BadInput("--bounds and --constraint exclude each other");
  }
  std::set<std::string_view> seen;
  for (const v1::FeatureBounds& bounds : problem.bounds()) {
    const std::string what = "--bounds for feature " + Quoted(bounds.feature());
    if (!seen.insert(bounds.feature()).second) return BadInput("{} are given twice", what);
    RETURN_IF_ERROR(Ordered(what, bounds.has_lower() ? bounds.lower() : -INFINITY,
                            bounds.has_upper() ? bounds.upper() : INFINITY));
  }
  return absl::OkStatus();
}

absl::Status ValidateMethod(const v1::Method& method) {
  std::vector lengths = Given({{"--steps", method.has_steps()},
                               {"--passes", method.has_passes()},
                               {"--epsilon", method.has_epsilon()},
                               {"--one-pass", method.one_pass()}});
  if (method.kind() == v1::Method::AUTO) {
    std::vector foreign = Given({{"--batch", method.batch_case() != v1::Method::BATCH_NOT_SET},
                                 {"--step-size", method.has_step_size()},
                                 {"--schedule", method.schedule() != 0},
                                 {"--local-steps", method.has_local_steps()},
                                 {"--staleness", method.has_staleness()},
                                 {"--output", method.output() != 0}});
    foreign.insert(foreign.end(), lengths.begin(), lengths.end());
    if (foreign.empty()) return Positive("--tol", method.has_tolerance(), method.tolerance());
    return BadInput("{} does not apply to --method auto; remove it, or add --method sgd or another",
                    foreign[0]);
  }
  if (method.has_tolerance()) return BadInput("--tol applies only to --method auto");
  if (lengths.size() > 1) return BadInput("{} and {} exclude each other", lengths[0], lengths[1]);
  if (method.kind() == v1::Method::GD && (method.has_batch_rows() || method.one_pass())) {
    return BadInput("{} does not apply to --method gd, which uses all rows in every step",
                    method.one_pass() ? "--one-pass" : "--batch");
  }
  if (method.local_steps() > 1 && method.staleness() > 0) {
    return BadInput("--local-steps and --staleness exclude each other");
  }
  RETURN_IF_ERROR(Positive("--steps", method.has_steps(), method.steps()));
  RETURN_IF_ERROR(Positive("--passes", method.has_passes(), method.passes()));
  RETURN_IF_ERROR(Positive("--epsilon", method.has_epsilon(), method.epsilon()));
  RETURN_IF_ERROR(Positive("--batch", method.has_batch_rows(), method.batch_rows()));
  RETURN_IF_ERROR(Positive("--step-size", method.has_step_size(), method.step_size()));
  RETURN_IF_ERROR(Positive("--local-steps", method.has_local_steps(), method.local_steps()));
  RETURN_IF_ERROR(AtMost("--steps", method.steps(), kMaxSteps));
  RETURN_IF_ERROR(AtMost("--batch", method.batch_rows(), kMaxBatchRows));
  RETURN_IF_ERROR(AtMost("--staleness", method.staleness(), kMaxStaleness));
  // The server holds the rows of every batch in flight.
  return AtMost("--batch times (--staleness + 1)",
                uint64_t{method.batch_rows()} * (method.staleness() + 1), kMaxBatchRows);
}

absl::Status ValidateCandidates(std::string_view flag, const v1::Selection::Candidates& candidates,
                                bool has_single) {
  if (has_single || candidates.automatic() != candidates.values().empty()) {
    return BadInput("{} takes one of a number, a list and auto", flag);
  }
  for (const double value : candidates.values()) RETURN_IF_ERROR(NotNegative(flag, value));
  return AtMost(fmt::format("the number of values of {}", flag), candidates.values_size(),
                kMaxCandidates);
}

absl::Status ValidateSelection(const v1::JobSpec& spec) {
  const v1::Selection& selection = spec.selection();
  const auto files = [&](v1::DataFile::Role role) {
    return std::ranges::count(spec.files(), role, &v1::DataFile::role);
  };
  if (files(v1::DataFile::INITIAL_MODEL) > 1) return BadInput("--init takes one model");
  const std::vector ways = Given({{"--validate FILE", files(v1::DataFile::VALIDATION) > 0},
                                  {"--validate FRACTION", selection.has_fraction()},
                                  {"--folds", selection.has_folds()}});
  if (ways.size() > 1) return BadInput("{} and {} exclude each other", ways[0], ways[1]);
  if (selection.has_fraction() && !(selection.fraction() > 0 && selection.fraction() < 1)) {
    return BadInput("--validate takes a file, or a fraction between 0 and 1 such as 0.2, not {}",
                    selection.fraction());
  }
  if (selection.has_folds() && selection.folds() < 2) return BadInput("--folds must be at least 2");
  RETURN_IF_ERROR(AtMost("--folds", selection.folds(), kMaxFolds));
  if (selection.has_l2())
    RETURN_IF_ERROR(ValidateCandidates("--l2", selection.l2(), spec.problem().has_l2()));
  if (selection.has_l1())
    RETURN_IF_ERROR(ValidateCandidates("--l1", selection.l1(), spec.problem().has_l1()));
  if (selection.l2().automatic() && selection.l1().automatic()) {
    return BadInput("only one of --l2 and --l1 can be auto; give the other a number or a list");
  }
  return absl::OkStatus();
}

absl::Status ValidateWorkerPaths(const v1::JobSpec& spec) {
  if (std::ranges::none_of(spec.files(), &v1::DataFile::has_worker_path)) return absl::OkStatus();
  for (const v1::DataFile& file : spec.files()) {
    if (file.role() == v1::DataFile::VALIDATION) {
      return BadInput(
          "--validate FILE would pass rows through the server, which --on-workers rules out; use "
          "--validate FRACTION or --folds, or run `talweg eval` where the file is");
    }
    if ((file.role() == v1::DataFile::TRAINING) != file.has_worker_path()) {
      return BadInput("either all the training files are on the workers, or no file is");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ValidateSpec(const v1::JobSpec& spec) {
  const v1::Problem& problem = spec.problem();
  const v1::Method& method = spec.method();
  if (!v1::Loss::Kind_IsValid(problem.loss().kind()) ||
      !v1::Constraint::Kind_IsValid(problem.constraint().kind()) ||
      !v1::Method::Kind_IsValid(method.kind()) ||
      !v1::Method::Schedule_IsValid(method.schedule()) ||
      !v1::Method::Output_IsValid(method.output()) ||
      !v1::DataOptions::Quote_IsValid(spec.data().quote()) ||
      !v1::DataOptions::Decimal_IsValid(spec.data().decimal()) ||
      !v1::DataOptions::Format_IsValid(spec.data().format())) {
    return BadInput("the job names a loss, set, method or format that this version does not have");
  }
  RETURN_IF_ERROR(ValidateLoss(problem.loss()));
  RETURN_IF_ERROR(NotNegative("--l2", problem.l2()));
  RETURN_IF_ERROR(NotNegative("--l1", problem.l1()));
  RETURN_IF_ERROR(ValidateConstraint(problem.constraint()));
  RETURN_IF_ERROR(ValidateBounds(problem));
  RETURN_IF_ERROR(ValidateMethod(method));
  RETURN_IF_ERROR(ValidateWorkerPaths(spec));
  RETURN_IF_ERROR(ValidateSelection(spec));
  RETURN_IF_ERROR(Positive("--time-limit", spec.has_time_limit(), spec.time_limit()));
  return AtMost("--shards", spec.shards(), kMaxShards);
}

}  // namespace talweg
