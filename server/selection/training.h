#pragma once

#include <functional>
#include <iosfwd>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "common/model/evaluation.h"
#include "server/methods/method.h"
#include "server/selection/held_out.h"
#include "server/selection/penalty_path.h"
#include "server/selection/survey_cache.h"
#include "server/selection/warm_start.h"

namespace talweg {

// Raise it whenever the layout or the meaning of what Training::Save writes changes.
inline constexpr uint32_t kCheckpointLayout = 9;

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

  // True from the first Step or a Restore on, also while rounds are in flight.
  bool CanSave() const { return fit_ != nullptr; }
  // Writes the whole state, between two steps and before Finish. A failure sets `out`'s badbit.
  void Save(std::ostream& out) const;
  // Makes a new training go on exactly as the saved one, which had the same arguments. It takes
  // rounds to set the workers up, reports the table if there is one, and repeats no notice.
  // DataLoss if the state is unsound, and Unavailable if the disk or the memory fails. This
  // training is then of no use, but the workers are as they were.
  absl::Status Restore(std::istream& in);

  // Steps and fraction are of all fits, the rest of the present one.
  const MethodProgress& progress() const { return progress_; }
  v1::Method options() const;
  // True if the search had not ended when Finish() came.
  bool cut_short() const { return cut_short_; }

  // Of the present fit. Any thread may call this at any time.
  Iterate Read(bool last) const;
  // Of the present fit, between two steps.
  Penalty penalty() const;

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
    std::optional<DataSet> data;          // Once known, if some rows are held out.
    std::unique_ptr<SurveyCache> rounds;  // May be null. All rows have one between them.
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
  // Only in local steps do the workers apply penalties.
  bool workers_need_bind() const {
    return spec_.method().local_steps() > 1 && (!folds_.empty() || spec_.problem().standardize());
  }
  Fold& present_fold() { return stage_ == Stage::kFinal ? whole_ : folds_[fold_]; }

  absl::Status Prepare(bool may_search);
  absl::Status StartTrialFit();
  absl::Status EndTrialFit();
  absl::Status StartFinalFit(std::vector<double> start);
  absl::StatusOr<std::vector<double>> FinishFinalFit();
  absl::Status StartFit(std::vector<double> start);
  absl::StatusOr<std::shared_ptr<Fit>> MakeFit(std::vector<double> start);
  absl::Status Focus(Fold& fold);
  absl::Status Tally(std::span<const double> point, size_t folds, Trial& trial);
  MethodContext ContextOf(const Fold& fold) const;
  void UpdateProgress();
  template <class Archive>
  void Serialize(Archive& archive);
  absl::StatusOr<std::shared_ptr<Fit>> Load(std::istream& in);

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
