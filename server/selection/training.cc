#include "server/selection/training.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/base/status.h"
#include "common/link/spans.h"
#include "server/loading/settle_problem.h"
#include "server/methods/classical/plan.h"
#include "server/methods/objective.h"

namespace talweg {
namespace {

using Status = v1::JobStatus;
using Candidate = v1::Validation::Candidate;

// The gap overstates the error, so this still ranks penalties, in fewer steps than the default.
constexpr double kSearchTolerance = 1e-3;

double LossOf(const Candidate& candidate) { return candidate.metrics(0).value(); }

Penalty PenaltyOf(const v1::Problem& problem) {
  return {problem.l2(), problem.has_l1() ? std::optional(problem.l1()) : std::nullopt};
}

}  // namespace

Training::Training(const v1::JobSpec& spec, internal::Bind bind, const MethodContext& context,
                   Hooks hooks)
    : spec_(spec),
      bind_(std::move(bind)),
      context_(context),
      hooks_(std::move(hooks)),
      path_(spec.selection(), spec.problem()) {}

absl::Status Training::Step() {
  if (stage_ == Stage::kUnprepared) {
    RETURN_IF_ERROR(Prepare(/*may_search=*/true));
    return folds_.empty() ? StartFinalFit({}) : StartTrialFit();
  }
  RETURN_IF_ERROR(fit_->method->Step());
  UpdateProgress();
  const bool ended = fit_->method->progress().stop_reason != Status::STOP_REASON_UNSPECIFIED;
  if (!ended || stage_ == Stage::kFinal || progress_.needs_exact_values) return absl::OkStatus();
  RETURN_IF_ERROR(EndTrialFit());
  if (!path_.done()) return StartTrialFit();
  // A classical method takes as many steps from any start, and its bound holds only from its own.
  return StartFinalFit(is_auto() ? std::exchange(best_point_, {}) : std::vector<double>());
}

absl::StatusOr<std::vector<double>> Training::Finish() {
  if (stage_ == Stage::kUnprepared) {
    RETURN_IF_ERROR(Prepare(/*may_search=*/false));
  } else if (stage_ == Stage::kSearch) {
    ASSIGN_OR_RETURN(std::vector<double> point, fit_->method->Finish());
    if (best_point_.empty()) best_point_ = std::move(point);
  }
  if (stage_ != Stage::kFinal) {
    cut_short_ = validation_.kind() != v1::Validation::KIND_UNSPECIFIED;
    RETURN_IF_ERROR(StartFinalFit(std::exchange(best_point_, {})));
  }
  ASSIGN_OR_RETURN(std::vector<double> point, FinishFinalFit());
  UpdateProgress();
  if (hooks_.measure) {
    // The table then has the figures of the very model that the job returns.
    Trial trial;
    RETURN_IF_ERROR(Tally(point, 1, trial));
    if (validation_.path().empty()) validation_.add_path();
    *validation_.mutable_path(static_cast<int>(validation_.best())) = std::move(trial.candidate);
    hooks_.report(validation_);
  }
  return point;
}

absl::Status Training::Prepare(bool may_search) {
  const v1::Selection& selection = spec_.selection();
  if (hooks_.measure) {
    // A faulty file should not come to light only after the training.
    ASSIGN_OR_RETURN(const Scorecard evaluation,
                     hooks_.measure(std::vector<double>(context_.binding.shape.size())));
    for (const std::string& notice : evaluation.notices) hooks_.notify("--validate: " + notice);
    validation_.set_kind(v1::Validation::FILES);
    validation_.set_rows(evaluation.rows);
  } else if (selection.has_folds() || selection.has_fraction() || has_candidates()) {
    validation_.set_kind(selection.has_folds() ? v1::Validation::FOLDS : v1::Validation::FRACTION);
    validation_.set_folds(selection.folds());
  }

  if (has_candidates() || spec_.problem().standardize())
    whole_.rounds = std::make_unique<SurveyCache>(context_.rounds);
  const bool automatic = selection.l2().automatic() || selection.l1().automatic();
  if (automatic || spec_.problem().standardize()) {
    ASSIGN_OR_RETURN(const ColumnMoments moments, MeasureColumns(ContextOf(whole_)));
    if (spec_.problem().standardize()) whole_.units = moments.Units();
    if (automatic) {
      ASSIGN_OR_RETURN(const PenaltyRange range,
                       FindPenaltyRange(selection.l1().automatic(), moments, ContextOf(whole_)));
      path_ = PenaltyPath(selection, spec_.problem(), range);
    }
  }
  best_penalty_ = path_.current();

  if (!may_search || validation_.kind() == v1::Validation::KIND_UNSPECIFIED)
    return absl::OkStatus();
  if (hooks_.measure) {
    if (has_candidates()) folds_.push_back({.units = whole_.units});
    return absl::OkStatus();
  }
  std::vector<std::string> notices;
  RETURN_IF_ERROR(SplitRows(selection, bind_, context_, notices));
  for (const std::string& notice : notices) hooks_.notify(notice);
  for (uint32_t k = 0; k < std::max(selection.folds(), 1U); ++k) {
    folds_.push_back({.held_out = k, .rounds = std::make_unique<SurveyCache>(context_.rounds)});
  }
  return absl::OkStatus();
}

absl::Status Training::StartTrialFit() {
  stage_ = Stage::kSearch;
  // No fold starts from another, which has seen the rows that it holds out.
  const std::optional reach = is_auto() ? path_.Reach() : std::nullopt;
  return StartFit(reach ? present_fold().warm_start.Guess(*reach) : std::vector<double>());
}

absl::Status Training::EndTrialFit() {
  ASSIGN_OR_RETURN(std::vector<double> point, fit_->method->Finish());
  RETURN_IF_ERROR(Tally(point, folds_.size(), trial_));
  trial_.mean_point.resize(point.size());
  for (size_t i = 0; i < point.size(); ++i) trial_.mean_point[i] += point[i] / folds_.size();
  if (is_auto() && has_candidates()) folds_[fold_].warm_start.Add(std::move(point));
  if (++fold_ < folds_.size()) return absl::OkStatus();

  fold_ = 0;
  Trial trial = std::exchange(trial_, {});
  const double loss = LossOf(trial.candidate);
  const auto strength = [](const Candidate& c) { return std::pair(c.l2(), c.l1()); };
  auto& table = *validation_.mutable_path();
  const auto place =
      std::ranges::upper_bound(table, strength(trial.candidate), std::greater(), strength) -
      table.begin();
  *table.Add() = std::move(trial.candidate);
  std::rotate(table.pointer_begin() + place, table.pointer_end() - 1, table.pointer_end());
  // Of equal losses, the first has the simpler model.
  validation_.set_best(std::ranges::min_element(table, {}, LossOf) - table.begin());
  if (validation_.best() == place) {
    best_penalty_ = path_.current();
    best_point_ = std::move(trial.mean_point);
  }
  hooks_.report(validation_);
  path_.Advance(loss, trial.nonzero == 0);
  return absl::OkStatus();
}

// Adds the present fit, which has ended at `point`, as one of so many folds.
absl::Status Training::Tally(std::span<const double> point, size_t folds, Trial& trial) {
  const v1::Problem& problem = fit_->binding.problem;
  Candidate& candidate = trial.candidate;
  candidate.set_l2(problem.l2());
  candidate.set_l1(problem.l1());
  const std::span weights = point.subspan(fit_->binding.shape.outputs);
  trial.nonzero += static_cast<double>(weights.size() - std::ranges::count(weights, 0.0)) / folds;
  candidate.set_nonzero(std::llround(trial.nonzero));
  candidate.set_stop_reason(
      std::max(candidate.stop_reason(), fit_->method->progress().stop_reason));
  candidate.clear_metrics();
  if (hooks_.measure) {
    ASSIGN_OR_RETURN(const Scorecard evaluation, hooks_.measure(point));
    for (const Scorecard::Metric& metric : evaluation.metrics)
      AddMetric(metric.name, metric.value, candidate);
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(trial.score.Add(point, context_));
  trial.score.WriteMetrics(problem.loss().kind(), candidate);
  return absl::OkStatus();
}

absl::Status Training::StartFinalFit(std::vector<double> start) {
  stage_ = Stage::kFinal;
  RETURN_IF_ERROR(StartFit(std::move(start)));
  for (Fold& fold : folds_) fold.warm_start = {};
  return absl::OkStatus();
}

// A fit that began afresh and is out of time may still be behind the best point of the search.
absl::StatusOr<std::vector<double>> Training::FinishFinalFit() {
  const bool ended = fit_->method->progress().stop_reason != Status::STOP_REASON_UNSPECIFIED;
  ASSIGN_OR_RETURN(std::vector<double> point, fit_->method->Finish());
  if (ended || best_point_.empty()) return point;
  internal::Sweep request;
  request.set_skip_gradient(true);
  const Objective objective(
      {context_.data, fit_->binding, context_.rounds, context_.pool, context_.seed});
  ASSIGN_OR_RETURN(const Evaluation at, objective.Evaluate(best_point_, {1}, std::move(request)));
  if (fit_->method->progress().objective <= at.value) return point;
  RETURN_IF_ERROR(StartFinalFit(std::exchange(best_point_, {})));
  return fit_->method->Finish();
}

absl::Status Training::StartFit(std::vector<double> start) {
  RETURN_IF_ERROR(Focus(present_fold()));
  ASSIGN_OR_RETURN(std::shared_ptr fit, MakeFit(std::move(start)));
  if (workers_need_bind()) RETURN_IF_ERROR(HoldOut(held_out_, &bind_, context_.rounds));
  const uint32_t local_steps = fit->method->options().local_steps();
  if (fit_) {
    ++ended_fits_;
    ended_steps_ += fit_->method->progress().steps;
  } else if (local_steps < spec_.method().local_steps()) {
    hooks_.notify(fmt::format(
        "to keep to --time-limit, the shards are averaged at least every {} steps", local_steps));
  }
  const std::scoped_lock lock(mutex_);
  fit_.swap(fit);
  return absl::OkStatus();
}

// For the present stage, fold and penalty. Takes no rounds.
absl::StatusOr<std::shared_ptr<Training::Fit>> Training::MakeFit(std::vector<double> start) {
  const bool searching = stage_ == Stage::kSearch;
  const MethodContext rows = ContextOf(present_fold());
  const Penalty penalty = searching ? path_.current() : best_penalty_;
  v1::Problem& problem = *bind_.mutable_problem();
  if (penalty.l1) problem.set_l1(*penalty.l1);
  problem.set_l2(penalty.l2 ? *penalty.l2 : DefaultL2(rows.data, bind_));
  Assign(bind_.mutable_units(), present_fold().units);

  v1::Method options = spec_.method();
  if (searching && is_auto() && has_candidates() && !options.has_tolerance())
    options.set_tolerance(kSearchTolerance);
  // The time is up if a classical fit gets a start, and the theorem covers none.
  if (!start.empty()) options.clear_epsilon();
  if (options.local_steps() > 1 && spec_.has_time_limit()) {
    // The limit can strike only between rounds.
    const double most = LocalStepsWithin(std::max(spec_.time_limit() / 4, 0.05), options, rows);
    if (most < options.local_steps()) options.set_local_steps(static_cast<uint32_t>(most));
  }

  auto fit = std::make_shared<Fit>(bind_, std::move(start));
  ASSIGN_OR_RETURN(
      fit->method,
      MakeMethod(options, {rows.data, fit->binding, rows.rounds, context_.pool, context_.seed,
                           fit->start.empty() ? context_.start : fit->start}));
  return fit;
}

// Holds the fold's rows out, and at its first turn learns what the others are like.
absl::Status Training::Focus(Fold& fold) {
  if (std::exchange(held_out_, fold.held_out) != fold.held_out) {
    RETURN_IF_ERROR(HoldOut(held_out_, nullptr, context_.rounds));
  }
  if (!fold.held_out || fold.data) return absl::OkStatus();
  ASSIGN_OR_RETURN(DataSet data, DescribeFittedRows(bind_, context_));
  validation_.set_rows(validation_.rows() + context_.data.totals.rows() - data.totals.rows());
  fold.data = std::move(data);
  if (spec_.problem().standardize()) {
    ASSIGN_OR_RETURN(const ColumnMoments moments, MeasureColumns(ContextOf(fold)));
    fold.units = moments.Units();
  }
  return absl::OkStatus();
}

// For looking at the fold's rows: it has no start, and not the penalties of the present fit.
MethodContext Training::ContextOf(const Fold& fold) const {
  Rounds* rounds = (fold.held_out ? fold : whole_).rounds.get();
  return {fold.data ? *fold.data : context_.data, context_.binding,
          rounds != nullptr ? *rounds : context_.rounds, context_.pool, context_.seed};
}

void Training::UpdateProgress() {
  const double before = progress_.fraction;
  progress_ = fit_->method->progress();
  progress_.steps += ended_steps_;
  if (folds_.empty()) return;
  size_t fits = ended_fits_ + 1;
  if (stage_ == Stage::kSearch) {
    fits = std::max(path_.ExpectedLength() * folds_.size(), fits) + 1;
    progress_.stop_reason = Status::STOP_REASON_UNSPECIFIED;
  }
  progress_.fraction = std::max(before, (ended_fits_ + progress_.fraction) / fits);
}

Penalty Training::penalty() const {
  return PenaltyOf(fit_ ? fit_->binding.problem : context_.binding.problem);
}

Training::Iterate Training::Read(bool last) const {
  std::unique_lock lock(mutex_);
  const std::shared_ptr fit = fit_;
  lock.unlock();
  if (fit)
    return {last ? fit->method->Last() : fit->method->Average(), PenaltyOf(fit->binding.problem)};
  return {FirstIterate(context_), PenaltyOf(context_.binding.problem)};
}

v1::Method Training::options() const { return fit_ ? fit_->method->options() : spec_.method(); }

}  // namespace talweg
