#include "server/methods/classical/classical_method.h"

#include <algorithm>
#include <cmath>

#include "common/base/status.h"
#include "server/methods/archives.h"
#include "server/methods/certificate.h"
#include "server/methods/classical/step_trial.h"
#include "server/methods/classical/stepper.h"
#include "server/methods/separable.h"

namespace talweg {
namespace {

class ClassicalMethod final : public Method {
 public:
  ClassicalMethod(Plan plan, bool step_is_given, const MethodContext& context)
      : plan_(std::move(plan)),
        context_(context),
        objective_(context),
        step_from_trial_(!plan_.options.has_step_size()),
        step_is_given_(step_is_given),
        interval_(ReviewInterval()) {
    if (step_from_trial_) trial_.emplace(plan_, context);
  }

  absl::Status Step() override {
    if (trial_ && !trial_->done()) return trial_->Step();
    if (!stepper_) return Begin();
    RETURN_IF_ERROR(stepper_->Advance(next_review_));
    progress_.steps = stepper_->taken();
    progress_.fraction = static_cast<double>(progress_.steps) / plan_.steps;
    progress_.bound = plan_.Bound(progress_.steps);
    return progress_.steps == next_review_ ? Review() : absl::OkStatus();
  }

  absl::StatusOr<std::vector<double>> Finish() override {
    while (result_.empty()) {
      // Out of time. The rounds in flight still count.
      if (!stepper_) RETURN_IF_ERROR(Begin());
      plan_.steps = next_review_ = std::max<uint64_t>(stepper_->started(), 1);
      RETURN_IF_ERROR(stepper_->taken() < plan_.steps ? Step() : Review());
    }
    return std::move(result_);
  }

  void Serialize(AnyArchive any) override {
    std::visit([this](auto* archive) { SerializeState(*archive); }, any);
  }

  const MethodProgress& progress() const override { return progress_; }
  v1::Method options() const override { return plan_.options; }
  std::vector<double> Average() const override { return Read(true); }
  std::vector<double> Last() const override { return Read(false); }

 private:
  template <class Archive>
  void SerializeState(Archive& archive) {
    archive(plan_.options, next_review_, retreats_, first_value_, lower_bound_, progress_, result_);
    SerializeOptional(archive, stepper_, [this] { MakeStepper(); });
    if (trial_) archive(*trial_);
  }

  std::vector<double> Read(bool average) const {
    const Binding& binding = context_.binding;
    std::vector<double> point(binding.shape.size());
    std::unique_lock lock(mutex_);
    const uint64_t steps = stepper_ ? stepper_->taken() : 0;
    if (steps > 0) average ? descent_->Sum(point) : descent_->Current(point);
    lock.unlock();
    if (steps == 0) point = FirstIterate(context_);
    const std::span weights = std::span(point).subspan(binding.shape.outputs);
    if (steps > 0 && average) {
      for (double& weight : point) weight /= steps;
    }
    binding.regularizer.PullInside(weights);
    return point;
  }

  // The steps between two reviews, which then take about a tenth of the time. Costs are in entries.
  uint64_t ReviewInterval() const {
    constexpr double kRoundCost = 20'000;
    const internal::ShardSummary& totals = context_.data.totals;
    const double pass = totals.entries() + totals.rows();
    const uint64_t each = std::max(plan_.options.local_steps(), 1U);
    const double round = kRoundCost + (plan_.options.batch_all() ? 1 : 3) * each * pass *
                                          RowsPerStep(plan_.options, context_.data) / totals.rows();
    const double review =
        3 * (pass + context_.rounds.shards() * context_.binding.shape.features) + 1e6;
    // Rounds in flight end at a review, so it must not come so often that staleness is lost.
    return each * (static_cast<uint64_t>(10 * review / round) + 1 + 20 * plan_.options.staleness());
  }

  absl::Status Begin() {
    if (trial_) {
      ASSIGN_OR_RETURN(const double step_size, trial_->Finish());
      plan_.options.set_step_size(step_size);
    }
    MakeStepper();
    next_review_ = std::min(interval_, plan_.steps);
    return absl::OkStatus();
  }

  void MakeStepper() {
    trial_.reset();
    const std::scoped_lock lock(mutex_);
    descent_ = MakeDescent(plan_.options, context_.binding.regularizer, context_.binding.shape);
    stepper_.emplace(plan_.options, context_, *descent_, mutex_);
  }

  absl::StatusOr<Evaluation> Evaluate(std::span<const double> point, bool gradient) const {
    const auto finite = [](double x) { return std::isfinite(x); };
    if (!std::ranges::all_of(point, finite)) return Evaluation{.value = INFINITY};
    // At a kink the plain subgradient proves nothing, however near the optimum.
    const bool classifier = IsClassifier(context_.binding.problem.loss().kind());
    const double unit =
        classifier ? 1 : progress_.objective.value_or(std::sqrt(context_.data.target_variance()));
    internal::Sweep request;

    request.set_skip_gradient(!gradient || context_.binding.shape.intercept);
    return objective_.Evaluate(point, {std::max(0.1 * unit, 1e-100)}, std::move(request));
  }

  // Works out the objective and the gap of what the job would return now.
  absl::Status Review() {
    const v1::Method::Output output = plan_.options.output();
    std::vector<double> point = output == v1::Method::LAST ? Last() : Average();
    ASSIGN_OR_RETURN(Evaluation at, Evaluate(point, true));
    ASSIGN_OR_RETURN(const bool diverged, Diverges(at.value));
    if (diverged) return Retreat();
    ASSIGN_OR_RETURN(const double gap, ProveGap(objective_, point, at));
    lower_bound_ = std::max(lower_bound_, at.value - gap - RoundingAllowance(context_, at));
    if (output == v1::Method::BEST) {
      std::vector<double> last = Last();
      ASSIGN_OR_RETURN(Evaluation at_last, Evaluate(last, false));
      // In a short run the average has not yet followed a last iterate that runs away.
      ASSIGN_OR_RETURN(const bool last_diverged, Diverges(at_last.value));
      if (last_diverged && !step_from_trial_ && !plan_.theorem) return Retreat();
      if (at_last.value < at.value) {
        point = std::move(last);
        at = std::move(at_last);
      }
    }
    progress_.objective = at.value;
    progress_.gap = std::max(at.value - lower_bound_, 0.0);
    next_review_ = std::min(next_review_ + interval_, plan_.steps);
    if (stepper_->taken() == plan_.steps) {
      result_ = std::move(point);
      progress_.stop_reason = v1::JobStatus::STEPS;
      if (SeparatesEveryRow(context_, at)) progress_.message = kSeparableMessage;
    }
    return absl::OkStatus();
  }

  // A trial's step has to do no worse than standing still. A given step may overshoot at first, as
  // 1 / (l2 t) does, and fails only when the objective has run away.
  absl::StatusOr<bool> Diverges(double value) {
    // The theorem's own step keeps its bound, however good the first iterate was.
    if (!step_from_trial_ && !step_is_given_) return !std::isfinite(value);
    const Binding& binding = context_.binding;
    if (!first_value_) {
      const Regularizer& regularizer = binding.regularizer;
      const std::vector<double> first = FirstIterate(context_);
      internal::Sweep request;

      request.set_skip_gradient(true);
      // With no weights and no offsets, a classifier has the same loss on every row.
      const bool uniform = IsClassifier(binding.problem.loss().kind()) &&
                           !regularizer.is_constrained() && context_.start.empty() &&
                           context_.data.totals.greatest_offset() == 0;
      if (uniform) request.set_stride(1 << 20);
      ASSIGN_OR_RETURN(const Evaluation at, objective_.Evaluate(first, {1}, std::move(request)));
      first_value_ = at.value;
    }
    return !std::isfinite(value) || value > *first_value_ * (step_from_trial_ ? 1.1 : 1e6) + 1e-100;
  }

  absl::Status Retreat() {
    const double step_size = plan_.options.step_size();
    if (!step_from_trial_ || ++retreats_ > 20) {
      return absl::OutOfRangeError(fmt::format(
          "the method diverged by step {} with the step size {:.3g}; give a smaller --step-size, "
          "or use --method auto, which needs none",
          stepper_->taken(), step_size));
    }
    plan_.options.set_step_size(step_size / 4);
    return Begin();
  }

  Plan plan_;
  MethodContext context_;
  Objective objective_;
  bool step_from_trial_;
  bool step_is_given_;
  uint64_t interval_;
  std::optional<StepTrial> trial_;  // Until the steps begin, if the plan has no size for them.

  mutable std::mutex mutex_;
  std::unique_ptr<Descent> descent_;
  std::optional<Stepper> stepper_;
  uint64_t next_review_ = 0;
  int retreats_ = 0;
  std::optional<double> first_value_;
  double lower_bound_ = 0;
  MethodProgress progress_;
  std::vector<double> result_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Method>> MakeClassicalMethod(const v1::Method& options,
                                                            const MethodContext& context) {
  ASSIGN_OR_RETURN(Plan plan, MakePlan(options, context));
  return std::make_unique<ClassicalMethod>(std::move(plan), options.has_step_size(), context);
}

}  // namespace talweg
