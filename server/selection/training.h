#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "common/model/evaluation.h"
#include "server/methods/method.h"
#include "server/selection/held_out.h"
#include "server/selection/penalty_path.h"
#include "server/selection/warm_start.h"

namespace talweg {

// All the fits of a job on its loaded rows: one for each penalty and fold, if it validates, and
// then the final one on all rows. It is stepped and finished like a Method.
class Training {
 public:
  struct Hooks {
    // Measures a point on the validation files. Empty without any.
    std::function<absl::StatusOr<Scorecard>(std::span<const double>)> measure;
    // Told whenever the table has changed.
    std::function<void(const v1::Validation&)> report;
    std::function<void(const std::string&)> notify;
  };
  // A point, and the problem that it is meant to solve.
  struct Iterate {
    std::vector<double> point;
    Penalty penalty;
  };

  // The workers have `bind`. `context` is for all rows, and starts from the initial model, if any.
  // It and `spec` outlive the training. Takes no rounds.
  Training(const v1::JobSpec& spec, internal::Bind bind, const MethodContext& context, Hooks hooks);

  absl::Status Step();
  // Ahead of time, it makes do with the best penalty so far.
  absl::StatusOr<std::vector<double>> Finish();

  // Steps and fraction are of all fits, the rest of the present one.
  const MethodProgress& progress() const { return progress_; }
  v1::Method options() const;
  // True if the search had not ended when Finish() came.
  bool cut_short() const { return cut_short_; }

  // Of the present fit. Any thread may call this at any time.
  Iterate Read(bool last) const;

 private:
  struct Fit {
    Fit(const internal::Bind& bind, std::vector<double> start)
        : binding(bind), start(std::move(start)) {}

    Binding binding;
    std::vector<double> start;
    std::unique_ptr<Method> method;
  };
  // The rows of a fit.
  struct Fold {
    std::optional<uint32_t> held_out;
    std::optional<DataSet> data;     // Once known, if some rows are held out.
    std::shared_ptr<Rounds> rounds;  // Null for the job's own.
    std::vector<double> units;
    WarmStart warm_start;
  };
  // What is known of a penalty from its folds so far.
  struct Trial {
    v1::Validation::Candidate candidate;
    HeldOutScore score;
    std::vector<double> mean_point;
    double nonzero = 0;
  };
  enum class Stage { kUnprepared, kSearch, kFinal };

  bool is_auto() const { return spec_.method().kind() == v1::Method::AUTO; }
  bool has_candidates() const { return spec_.selection().has_l2() || spec_.selection().has_l1(); }

  absl::Status Prepare(bool may_search);
  absl::Status StartTrialFit();
  absl::Status EndTrialFit();
  absl::Status StartFinalFit(std::vector<double> start);
  absl::StatusOr<std::vector<double>> FinishFinalFit();
  absl::Status StartFit(Fold& fold, Penalty penalty, std::vector<double> start,
                        const v1::Method& options);
  absl::Status Focus(Fold& fold);
  absl::Status Tally(std::span<const double> point, size_t folds, Trial& trial);
  MethodContext ContextOf(const Fold& fold) const;
  void UpdateProgress();

  const v1::JobSpec& spec_;
  internal::Bind bind_;  // With the penalties and units of the present fit.
  MethodContext context_;
  Hooks hooks_;

  Stage stage_ = Stage::kUnprepared;
  PenaltyPath path_;
  Fold whole_;
  std::vector<Fold> folds_;
  std::optional<uint32_t> held_out_;
  size_t fold_ = 0;
  Trial trial_;
  v1::Validation validation_;
  Penalty best_penalty_;
  std::vector<double> best_point_;

  size_t ended_fits_ = 0;
  uint64_t ended_steps_ = 0;
  bool cut_short_ = false;
  MethodProgress progress_;

  mutable std::mutex mutex_;
  std::shared_ptr<Fit> fit_;
};

}  // namespace talweg
