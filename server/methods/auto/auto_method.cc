#include "server/methods/auto/auto_method.h"

#include "common/base/status.h"
#include "server/methods/archives.h"
#include "server/methods/auto/dual_ascent.h"
#include "server/methods/auto/kinks.h"
#include "server/methods/auto/large_columns.h"
#include "server/methods/auto/newton_steps.h"
#include "server/methods/auto/primal_dual.h"
#include "server/methods/auto/rounding.h"
#include "server/methods/auto/stall_rules.h"
#include "server/methods/auto/standing.h"
#include "server/methods/separable.h"
#include "server/methods/start.h"

namespace talweg {
namespace {

using Status = v1::JobStatus;

constexpr uint64_t kAscentStepsPerProof = 16;

// Chooses the kind of steps, and when to change it. Newton steps go in stages, each with its own
// sample and smoothing, and so its own smooth objective.
class AutoMethod final : public Method {
 public:
  AutoMethod(const v1::Method& options, const MethodContext& context)
      : options_(WithAutoDefaults(options)),
        context_(context),
        kinks_(context),
        newton_(context),
        standing_(context, options_.tolerance()) {}

  absl::Status Step() override {
    RETURN_IF_ERROR(!objective_    ? Begin()
                    : ascent_      ? Ascend()
                    : !at_         ? BeginStage()
                    : primal_dual_ ? StepPrimalDual()
                                   : Iterate());
    Report();
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<double>> Finish() override {
    if (!objective_) RETURN_IF_ERROR(Begin());
    if (ascent_ && ascent_->slopes() && !standing_.IsCertified()) RETURN_IF_ERROR(ProveAscent());
    if (std::exchange(stride_, 1) > 1 || !at_) RETURN_IF_ERROR(BeginStage());
    RETURN_IF_ERROR(Conclude());
    Report();
    return standing_.Point();
  }

  void Serialize(AnyArchive any) override {
    std::visit([this](auto* archive) { SerializeState(*archive); }, any);
  }

  const MethodProgress& progress() const override { return progress_; }
  v1::Method options() const override { return options_; }
  std::vector<double> Average() const override { return standing_.Point(); }
  std::vector<double> Last() const override { return standing_.Point(); }

 private:
  template <class Archive>
  void SerializeState(Archive& archive) {
    SerializeOptional(archive, objective_, [this] { objective_.emplace(context_); });
    if (!objective_) return;
    newton_.Serialize(archive, *objective_);
    standing_.Serialize(archive, *objective_);
    SerializeOptional(archive, primal_dual_, [this] { primal_dual_.emplace(*objective_); });
    SerializeOptional(archive, ascent_, [this] { ascent_.emplace(*objective_); });
    archive(kinks_, progress_, point_, at_, stride_, fallback_, first_value_, needs_metric_,
            rounding_checked_, stage_steps_, stalls_, large_columns_);
  }

  // Without a penalty or a bounded set, primal-dual steps would never come to a proof.
  bool AllowsPrimalDual() const {
    return kinks_.may_anchor() && context_.binding.regularizer.holds_weights();
  }

  // A linear programme has only the curvature of the few rows at their kinks. Newton steps pay if
  // they can afford all of it, and if the rows are enough to pin the weights down.
  bool PrefersPrimalDual() const {
    const Regularizer& regularizer = context_.binding.regularizer;
    const bool linear = regularizer.l2() == 0 && std::isinf(regularizer.l2_radius());
    const bool wide = context_.binding.shape.features >= context_.data.totals.rows();
    return AllowsPrimalDual() && linear &&
           (!newton_.keeper().plan().is_complete() || (wide && !standing_.polishes()));
  }

  absl::Status Begin() {
    const bool newton = !PrefersPrimalDual();
    const size_t shiftable =
        newton ? newton_.keeper().plan().columns() : context_.binding.shape.features;
    ASSIGN_OR_RETURN(Frame frame, SurveyFrame(context_, shiftable, newton));
    RETURN_IF_ERROR(CheckTinyColumns(context_, frame));
    kinks_.SuitWideData(context_, frame);
    objective_.emplace(context_, std::move(frame));
    point_ = Share(StartingPoint(context_, objective_->frame()));
    ASSIGN_OR_RETURN(Evaluation glance, Glance(*point_));
    standing_.SetScale(glance.value);
    if (newton) {
      stride_ = FirstStride(context_);
    } else {
      UsePrimalDual();
    }
    if (!context_.start.empty()) {
      SharedPoint given = Share(StartingPoint(context_, objective_->frame(), context_.start));
      ASSIGN_OR_RETURN(Evaluation at_given, Glance(*given));
      if (at_given.value < glance.value) {
        point_ = std::move(given);
        glance = std::move(at_given);
        stride_ = 1;
      }
    }
    if (DualAscent::Suits(*objective_) && !ascent_.emplace(*objective_).Pays()) ascent_.reset();
    if (ascent_) ascent_->Start(*point_, glance);
    if (stride_ > 1 || ascent_) fallback_ = point_;
    first_value_ = glance.value;
    newton_.Start(glance);
    standing_.Show(*objective_, point_);
    return ascent_ || primal_dual_ ? absl::OkStatus() : newton_.Prepare(*objective_);
  }

  // An evaluation of a few thousand rows.
  absl::StatusOr<Evaluation> Glance(std::span<const double> point) const {
    internal::Sweep request;
    request.set_stride(std::max<uint64_t>(1, context_.data.totals.rows() / 4096));
    request.set_skip_gradient(true);
    return objective_->Evaluate(point, kinks_.smoothing(), std::move(request));
  }

  NewtonSteps::Stage stage() const {
    return {*objective_, kinks_.smoothing(), stride_,
            primal_dual_ || (kinks_.is_anchored() && stride_ == 1), progress_.steps};
  }

  absl::Status BeginStage() {
    const bool with_curvature = std::exchange(needs_metric_, true) && !primal_dual_;
    ASSIGN_OR_RETURN(NewtonSteps::Visit visit, newton_.Evaluate(stage(), point_, with_curvature));
    const Evaluation& at = visit.at;
    if (fallback_ && point_ != fallback_ && !(at.value <= 2 * first_value_)) {
      point_ = std::exchange(fallback_, nullptr);  // The sample or the ascent has misled.
      stride_ = 1;
      kinks_.Adopt(nullptr);
      newton_.Forget();
      return BeginStage();
    }
    if (std::isinf(at.value)) {
      return BadInput("the loss overflows from the start; check the offsets and the bounds");
    }
    if (stride_ == 1) fallback_.reset();
    stage_steps_ = 0;
    stalls_.BeginStage();
    if (primal_dual_) primal_dual_->Start(point_, at);
    return MoveTo(std::move(visit));
  }

  absl::Status MoveTo(NewtonSteps::Visit visit) {
    newton_.Arrive(*objective_, visit);
    return Accept(std::move(visit.point), std::move(visit.at));
  }

  // Makes an evaluated point the current one.
  absl::Status Accept(SharedPoint point, Evaluation at) {
    point_ = std::move(point);
    at_ = std::move(at);
    if (stride_ > 1) {
      standing_.Show(*objective_, point_);
      return absl::OkStatus();
    }
    const bool separable = SeparatesEveryRow(context_, *at_);
    RETURN_IF_ERROR(standing_.Consider(*objective_, point_, *at_, separable));
    if (separable) {
      progress_.stop_reason = Status::NO_MINIMUM;
      progress_.message = kSeparableMessage;
    } else if (standing_.IsCertified() && (!standing_.polishes() || primal_dual_)) {
      progress_.stop_reason = Status::TOLERANCE;
    }
    return absl::OkStatus();
  }

  absl::Status Ascend() {
    ++progress_.steps;
    RETURN_IF_ERROR(ascent_->Step());
    NoteWay(ascent_->gap() / ascent_->value(), options_, progress_);
    const bool promising = ascent_->gap() <= 0.9 * standing_.Required(ascent_->value());
    const bool due = progress_.steps % kAscentStepsPerProof == kAscentStepsPerProof / 2;
    if (promising || due) RETURN_IF_ERROR(ProveAscent());
    return ascent_->IsSlow() && !standing_.IsCertified() ? EndAscent() : absl::OkStatus();
  }

  absl::Status ProveAscent() {
    SharedPoint point = Share(ascent_->Point());
    ASSIGN_OR_RETURN(Evaluation at, ascent_->Evaluate(*point));
    // Early points can be worse than the start, and a job that is cut short must not end on one.
    const bool good = at.value <= first_value_ || ascent_->gap() <= standing_.Required(at.value);
    return good && std::isfinite(at.value) ? Accept(std::move(point), std::move(at))
                                           : absl::OkStatus();
  }

  // Newton steps go on from there, or else from the fallback.
  absl::Status EndAscent() {
    if (std::isfinite(ascent_->gap())) {
      point_ = Share(ascent_->Point());
      kinks_.Adopt(ascent_->slopes());
    }
    ascent_.reset();
    at_.reset();
    return newton_.Prepare(*objective_);
  }

  absl::Status StepPrimalDual() {
    ++progress_.steps;
    ASSIGN_OR_RETURN(std::optional candidate, primal_dual_->Step());
    if (!candidate) return absl::OkStatus();
    RETURN_IF_ERROR(MoveTo({std::move(candidate->point), std::move(candidate->at)}));
    return stalls_.AreCandidatesSpent(standing_) ? Conclude() : absl::OkStatus();
  }

  absl::Status Iterate() {
    ++progress_.steps;
    if (stride_ == 1 && !newton_.keeper().is_accurate()) {
      ASSIGN_OR_RETURN(const bool moved, TryForProof(large_columns_.Step(
                                             *objective_, newton_.finder().metric(), *point_, *at_,
                                             standing_.estimate(), Aim())));
      if (moved) return absl::OkStatus();
    }
    large_columns_.EndRun();
    Target target = newton_.Find(*point_, *at_);
    const double decrease = -target.slope / 2;
    if (stride_ > 1 && (decrease <= SamplingError() || stage_steps_ >= 6)) {
      // So short a step needs no check of its own.
      if (decrease <= 0.01 * at_->value) point_ = Share(std::move(target.point));
      return EndStage();
    }
    if (stride_ == 1 && stage_steps_ > 0 && kinks_.IsStageDone(*at_, decrease, Aim()))
      return EndStage();
    if (stalls_.AreStepsSpent(standing_, *at_, decrease, newton_.keeper().is_accurate()))
      return Recover();
    ASSIGN_OR_RETURN(const bool moved, TryForProof(FindProvablePoint(decrease)));
    if (moved) return absl::OkStatus();
    if (progress_.steps == 1 && !newton_.keeper().plan().is_complete()) {
      ASSIGN_OR_RETURN(const Evaluation glance, Glance(target.point));
      newton_.Scout(*point_, glance, target);
    }
    ASSIGN_OR_RETURN(std::optional visit,
                     newton_.Search(stage(), *point_, *at_, std::move(target)));
    if (!visit) return Recover();
    ++stage_steps_;
    return MoveTo(*std::move(visit));
  }

  // Moves to a point, which may be null, for the sake of its gap. Returns whether F allowed that.
  absl::StatusOr<bool> TryForProof(SharedPoint point) {
    if (!point) return false;
    ASSIGN_OR_RETURN(NewtonSteps::Visit visit, newton_.Evaluate(stage(), std::move(point), false));
    if (!(visit.at.value <= at_->value + Aim())) return false;
    RETURN_IF_ERROR(MoveTo(std::move(visit)));
    return true;
  }

  // Under an L2 penalty the gap is the gradient's square, which long steps keep stirring up well
  // after F has settled. A mix of the last points may pass where none of them does.
  SharedPoint FindProvablePoint(double decrease) const {
    if (!context_.binding.regularizer.is_ridge() || at_->slack > 0 || stride_ > 1 ||
        stage_steps_ < 8 || progress_.steps % 2 == 0 || decrease > 0.05 * Aim() ||
        standing_.estimate() > 50 * Aim() || standing_.estimate() <= Aim()) {
      return nullptr;
    }
    return newton_.FindShorterGradient(*point_, *at_, 0.95 * Aim() / standing_.estimate());
  }

  double Aim() const { return standing_.Aim(at_->value); }

  // How far above its minimum F is expected to be at the minimum of the sample.
  double SamplingError() const {
    const double rows = static_cast<double>(context_.data.totals.rows()) / stride_;
    return 4 * at_->value * context_.binding.shape.size() / rows;
  }

  absl::Status EndStage() {
    newton_.EndStage();
    stalls_.EndStage();
    if (stride_ > 1) {
      stride_ /= 4;
    } else {
      if (standing_.polishes())
        RETURN_IF_ERROR(standing_.Consider(*objective_, point_, *at_, true));
      if (stalls_.AreStagesSpent(standing_, *at_)) return GiveUpNewton();
      const double width = kinks_.smoothing().width;
      needs_metric_ = newton_.keeper().WantsNew(*at_, 0);
      kinks_.Advance(*at_, stage_steps_, Aim());
      needs_metric_ = needs_metric_ || kinks_.smoothing().width != width;
    }
    at_.reset();
    return absl::OkStatus();
  }

  // No step makes progress. Move on to the next stage, or try again with a new metric.
  absl::Status Recover() {
    if (stride_ > 1 || Kinks::NeedsMoreStages(*at_, Aim())) return EndStage();
    RETURN_IF_ERROR(standing_.Consider(*objective_, point_, *at_, true));
    if (standing_.IsCertified() || stalls_.AreRetriesSpent(standing_)) return GiveUpNewton();
    newton_.Forget();
    at_.reset();
    return absl::OkStatus();
  }

  absl::Status GiveUpNewton() {
    if (standing_.IsCertified() || !AllowsPrimalDual()) return Conclude();
    UsePrimalDual();
    return absl::OkStatus();
  }

  void UsePrimalDual() {
    primal_dual_.emplace(*objective_);
    at_.reset();
    // Without a dense block, nothing would tell whether the dropped digits matter.
    progress_.needs_exact_values = context_.data.totals.rounded();
  }

  absl::Status Conclude() {
    if (progress_.stop_reason != Status::STOP_REASON_UNSPECIFIED) return absl::OkStatus();
    RETURN_IF_ERROR(standing_.Consider(*objective_, point_, *at_, true));
    progress_.stop_reason = standing_.IsCertified() ? Status::TOLERANCE : Status::STALLED;
    if (standing_.IsCertified()) return absl::OkStatus();
    progress_.message =
        standing_.gap() < standing_.value() || context_.binding.regularizer.holds_weights()
            ? "steps no longer make progress, and the gap is still above --tol"
            : "steps no longer make progress, and only a penalty or a bounded set "
              "would give a proof; try --l2";
    return absl::OkStatus();
  }

  void Report() {
    if (!standing_.has_value()) return;
    const double value = standing_.value();
    progress_.objective = value;
    progress_.gap = standing_.gap();
    NoteWay(standing_.estimate() / value, options_, progress_);
    const bool ended =
        progress_.stop_reason == Status::TOLERANCE || progress_.stop_reason == Status::STALLED;
    if (ended && !primal_dual_ && !std::exchange(rounding_checked_, true)) {
      const double required = standing_.Required(value);
      progress_.needs_exact_values =
          RoundingMatters(*objective_, *point_, *at_, required) ||
          RoundingMayHideDescent(*objective_, *point_, *at_, required, newton_.finder());
    }
  }

  v1::Method options_;
  MethodContext context_;
  std::optional<Objective> objective_;
  Kinks kinks_;
  NewtonSteps newton_;
  std::optional<PrimalDual> primal_dual_;  // If there is one, it takes the steps.
  std::optional<DualAscent> ascent_;       // Likewise.
  Standing standing_;
  StallRules stalls_;
  LargeColumns large_columns_;
  MethodProgress progress_;

  SharedPoint point_;
  std::optional<Evaluation> at_;  // Empty between stages.
  uint32_t stride_ = 1;
  SharedPoint fallback_;  // The start, while only samples or an ascent have moved it.
  double first_value_ = 0;
  bool needs_metric_ = true;
  bool rounding_checked_ = false;
  int stage_steps_ = 0;
};

}  // namespace

v1::Method WithAutoDefaults(v1::Method options) {
  if (!options.has_tolerance()) options.set_tolerance(1e-4);
  return options;
}

void NoteWay(double relative_gap, const v1::Method& options, MethodProgress& progress) {
  const double way = std::log(relative_gap) / std::log(options.tolerance());
  if (way > progress.fraction) progress.fraction = std::min(way, 0.99);
}

std::unique_ptr<Method> MakeAutoMethod(const v1::Method& options, const MethodContext& context) {
  return std::make_unique<AutoMethod>(options, context);
}

}  // namespace talweg
