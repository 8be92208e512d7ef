#include "server/methods/auto/auto_method.h"

#include <numbers>

#include "common/base/random.h"
#include "common/base/status.h"
#include "server/methods/auto/curvature_plan.h"
#include "server/methods/auto/line_search.h"
#include "server/methods/auto/standing.h"
#include "server/methods/auto/start.h"
#include "server/methods/auto/step_finder.h"
#include "server/methods/chunks.h"

namespace talweg {
namespace {

using Status = v1::JobStatus;

SharedPoint Share(std::vector<double> point) {
  return std::make_shared<const std::vector<double>>(std::move(point));
}

v1::Method WithDefaults(v1::Method options) {
  if (!options.has_tolerance()) options.set_tolerance(1e-4);
  return options;
}

// The first sample has one row in this many: enough of the rarest class to pin every weight down.
uint32_t FirstStride(const MethodContext& context) {
  const DataSet& data = context.data;
  double rarest = 1;
  if (IsClassifier(context.binding.problem.loss().kind())) {
    for (const auto& [label, weight] : data.labels)
      rarest = std::min(rarest, 2 * weight / data.totals.weight());
  }
  const double needed = 4000 + 50.0 * context.binding.shape.features / rarest;
  uint32_t stride = 1;
  while (data.totals.rows() >= 4 * stride * needed && data.totals.entries() >= 4e5 * stride)
    stride *= 4;
  return stride;
}

class AutoMethod final : public Method {
 public:
  AutoMethod(const v1::Method& options, const MethodContext& context)
      : options_(WithDefaults(options)),
        context_(context),
        loss_(context.binding.problem.loss().kind()),
        plan_(context),
        finder_(context),
        standing_(context, options_.tolerance()),
        stride_(context.start.empty() ? FirstStride(context) : 1) {}

  absl::Status Step() override {
    RETURN_IF_ERROR(!objective_ ? Begin() : !at_ ? Restart() : Iterate());
    Report();
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<double>> Finish() override {
    if (progress_.stop_reason == Status::STOP_REASON_UNSPECIFIED) {
      if (!objective_) RETURN_IF_ERROR(Begin());
      if (std::exchange(stride_, 1) > 1 || !at_) RETURN_IF_ERROR(Restart());
      RETURN_IF_ERROR(Conclude());
      Report();
    }
    return standing_.Point();
  }

  const MethodProgress& progress() const override { return progress_; }
  v1::Method options() const override { return options_; }
  std::vector<double> Average() const override { return standing_.Point(); }
  std::vector<double> Last() const override { return standing_.Point(); }

 private:
  bool has_flat_parts() const {
    return loss_ != v1::Loss::LOGISTIC && loss_ != v1::Loss::SQUARED && loss_ != v1::Loss::POISSON;
  }

  absl::Status Begin() {
    ASSIGN_OR_RETURN(Frame frame, SurveyFrame(context_, plan_.columns()));
    start_ = point_ = Share(StartingPoint(context_, frame));
    objective_.emplace(context_, std::move(frame));
    standing_.Show(*objective_, point_);
    if (!IsSmooth(loss_)) {
      const double deviation = std::sqrt(context_.data.target_variance());
      smoothing_ = IsClassifier(loss_) ? 2 : 4 * (deviation > 0 ? deviation : 1);
      least_smoothing_ = 1e-14 * smoothing_;
    }
    if (has_flat_parts()) damping_ = 1e-3;
    // A glance at some rows tells how densely to sample them for the Hessian.
    internal::Sweep glance = Request(false);
    glance.set_stride(std::max<uint64_t>(1, context_.data.totals.rows() / 8192));
    glance.set_skip_gradient(true);
    ASSIGN_OR_RETURN(const Evaluation at, objective_->Evaluate(*point_, std::move(glance)));
    mean_curvature_ = at.sum.curvature() / at.sum.weight();
    return absl::OkStatus();
  }

  internal::Sweep Request(bool with_curvature) const {
    internal::Sweep request;
    request.set_smoothing(smoothing_);
    request.set_stride(stride_);
    if (with_curvature) {
      const double total = mean_curvature_ * context_.data.totals.weight() / stride_;
      *request.mutable_curvature() = plan_.Request(objective_->frame(), total, stride_,
                                                   Random(context_.seed, progress_.steps).Next());
    }
    return request;
  }

  // Makes an evaluated point the current one.
  absl::Status MoveTo(SharedPoint point, const internal::Sweep& request, Evaluation at) {
    mean_curvature_ = at.sum.curvature() / at.sum.weight();
    ++metric_age_;
    if (request.has_curvature()) {
      ASSIGN_OR_RETURN(Metric metric,
                       Metric::Build(*objective_, request.curvature(), at, damping_));
      accurate_ = plan_.IsAccurate(at.sum);
      finder_.SetMetric(std::move(metric), accurate_);
      metric_age_ = 0;
      metric_value_ = at.smoothed_value;
      internal::Sum spent;
      spent.mutable_blocks()->Swap(at.sum.mutable_blocks());
      spent.mutable_diagonal()->Swap(at.sum.mutable_diagonal());
    }
    point_ = std::move(point);
    at_ = std::move(at);
    if (stride_ > 1) {
      standing_.Show(*objective_, point_);
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(standing_.Consider(*objective_, point_, *at_));
    if (SeparatesEveryRow()) {
      progress_.message =
          "the classes are separable, so no minimum exists: the weights could grow "
          "for ever; add a penalty such as --l2 0.001";
      RETURN_IF_ERROR(standing_.Consider(*objective_, point_, *at_, true));
      progress_.stop_reason = Status::NO_MINIMUM;
    } else if (standing_.IsCertified() && !standing_.polishes()) {
      progress_.stop_reason = Status::TOLERANCE;
    }
    return absl::OkStatus();
  }

  // Evaluates the current point afresh, after the sample or the smoothing has changed.
  absl::Status Restart() {
    internal::Sweep request = Request(true);
    const bool first = point_ == start_ && context_.start.empty() && loss_ == v1::Loss::LOGISTIC &&
                       context_.data.totals.greatest_offset() == 0;
    // Every row then has the same curvature, so the survey has measured the diagonal already.
    if (first && plan_.columns() < context_.binding.shape.features)
      request.mutable_curvature()->set_diagonal(false);
    ASSIGN_OR_RETURN(Evaluation at, objective_->Evaluate(*point_, request));
    if (point_ == start_) {
      if (std::isinf(at.value)) {
        return BadInput(
            "the loss overflows at the point of the set nearest to 0; check the offsets and the "
            "bounds");
      }
      standing_.SetScale(first_value_ = at.value);
    } else if (!(at.value <= 2 * first_value_) && !standing_.has_value()) {
      // The sample has misled.
      point_ = start_;
      stride_ = 1;
      finder_.Forget();
      return Restart();
    } else if (std::isinf(at.value)) {
      return absl::InternalError("the loss has overflowed");
    }
    stage_steps_ = 0;
    least_decrease_ = INFINITY;
    return MoveTo(point_, request, std::move(at));
  }

  absl::Status Iterate() {
    Target target = finder_.Find(*point_, at_->gradient(), boost_);
    const double decrease = -target.slope / 2;
    if (getenv("TRACE"))
      fmt::print(stderr,
                 "it {} st {} sm {:.2g} F {:.12g} Fs {:.12g} dec {:.2g} est {:.2g} gap {:.2g} "
                 "slack {:.2g} damp {:.1g} boost {} acc {} age {} cols {} cost {:.2f}\n",
                 progress_.steps, stride_, smoothing_, at_->value, at_->smoothed_value, decrease,
                 standing_.estimate(), standing_.gap().value_or(-1), at_->slack, damping_, boost_,
                 accurate_, metric_age_, plan_.columns(), plan_.cost());
    ++progress_.steps;
    if (stride_ > 1 && (decrease <= SamplingError() || stage_steps_ >= 6)) {
      if (decrease <= 0.01 * at_->value) point_ = Share(std::move(target.point));
      stride_ /= 4;
      at_.reset();
      return absl::OkStatus();
    }
    if (stage_steps_ > 0 && decrease <= 0.03 * at_->slack && CanSharpen()) return Sharpen();
    if (!(decrease > 0) || HasStalled(decrease)) return Recover(true);
    return Search(std::move(target));
  }

  absl::Status Search(Target target) {
    const SharedPoint end = Share(std::move(target.point));
    const std::vector<double>& w = *point_;
    const bool refresh = WantsCurvature(-target.slope / 2);
    SharedPoint point;
    internal::Sweep request;
    Evaluation at;
    double slope = 0;
    const auto evaluate = [&](double length) -> absl::StatusOr<LinePoint> {
      point = end;
      if (length < 1) {
        std::vector<double> x(w.size());
        ForIndices(context_.pool, 0, x.size(),
                   [&](size_t i) { x[i] = w[i] + length * ((*end)[i] - w[i]); });
        point = Share(std::move(x));
      }
      request = Request(refresh && (length == 1 || plan_.cost() < 3));
      at = Evaluation();
      ASSIGN_OR_RETURN(at, objective_->Evaluate(*point, request));
      slope = finder_.Slope(w, *end, at.gradient());
      if (getenv("TRACE") && length < 1)
        fmt::print(stderr, "     len {:.3g} {:.12g}\n", length, at.smoothed_value);
      return LinePoint{at.smoothed_value, slope};
    };
    ASSIGN_OR_RETURN(const std::optional length,
                     SearchLine({at_->smoothed_value, target.slope}, evaluate));
    if (!length) return Recover(false);

    // A step cut short has met curvature that the metric lacks; one that ends steep had too much.
    damping_ = *length < 0.3 ? std::min(std::max(damping_, 1e-10) * 3 / std::sqrt(*length), 1e3)
                             : damping_ / (*length == 1 ? 8 : 1);
    boost_ =
        *length == 1 && slope < 0.3 * target.slope && accurate_ ? std::min(2 * boost_, 1e6) : 1;
    finder_.Record(w, *point, at_->gradient(), at.gradient());
    ++stage_steps_;
    recovered_ = false;
    return MoveTo(std::move(point), request, std::move(at));
  }

  // The Hessian moves with the objective, so it is measured again after a large decrease, and
  // otherwise as often as takes a small share of the time.
  bool WantsCurvature(double decrease) const {
    if (loss_ == v1::Loss::SQUARED && (accurate_ || metric_age_ < 20)) return false;
    if (accurate_ && plan_.cost() < 1) return true;
    if (accurate_ && has_flat_parts()) return metric_age_ + 1 >= plan_.cost() / 4;
    const double fall = metric_value_ / std::max(at_->smoothed_value - decrease, 1e-300) - 1;
    return (fall > 0.05 && (metric_age_ + 1) * (1 + 5 * fall) >= plan_.cost()) ||
           metric_age_ >= 10 + 8 * plan_.cost();
  }

  // How far above its minimum F is expected to be at the minimum of the sample.
  double SamplingError() const {
    const double rows = static_cast<double>(context_.data.totals.rows()) / stride_;
    return 4 * at_->value * context_.binding.shape.size() / rows;
  }

  bool CanSharpen() const {
    return smoothing_ > least_smoothing_ && at_->slack > 0.6 * standing_.Aim(at_->value) &&
           stride_ == 1;
  }

  // While the same rows lie at the kink, the minimiser is linear in the smoothing.
  absl::Status Sharpen() {
    if (standing_.polishes()) RETURN_IF_ERROR(standing_.Consider(*objective_, point_, *at_, true));
    const double wanted = std::sqrt(0.4 * standing_.Aim(at_->value) / at_->slack);
    const double next = smoothing_ * std::clamp(wanted, 0.25, 0.7);
    const SharedPoint before = std::exchange(smoother_point_, point_);
    if (before) {
      const double reach = (smoothing_ - next) / (smoother_ - smoothing_);
      std::vector<double> x = *point_;
      for (size_t i = 0; i < x.size(); ++i) {
        if (x[i] != 0) x[i] += reach * (x[i] - (*before)[i]);
      }
      context_.binding.regularizer.PullInside(std::span(x).subspan(context_.binding.shape.outputs));
      point_ = Share(std::move(x));
    }
    smoother_ = std::exchange(smoothing_, next);
    finder_.Forget();
    at_.reset();
    return absl::OkStatus();
  }

  bool HasStalled(double decrease) {
    const double value = std::max(at_->value, standing_.Required(0));
    if (decrease <= 1e-29 * value) return true;
    if (decrease < 0.7 * least_decrease_ ||
        at_->smoothed_value < last_progress_value_ - 0.1 * standing_.Aim(value) - 1e-13 * value) {
      least_decrease_ = std::min(least_decrease_, decrease);
      last_progress_value_ = at_->smoothed_value;
      idle_steps_ = 0;
    }
    return ++idle_steps_ > (accurate_ && decrease < 1e-15 * value ? 3 : 100);
  }

  // No step makes progress. Try once more with a fresh metric and no history, then move on.
  absl::Status Recover(bool exhausted) {
    boost_ = 1;
    idle_steps_ = 0;
    const bool fresh = metric_age_ == 0 && !finder_.has_history();
    if (stride_ > 1) {
      stride_ /= 4;
    } else if (CanSharpen()) {
      return Sharpen();
    } else if (recovered_ || (exhausted && (fresh || ++retries_ > 2)) || standing_.IsCertified()) {
      return Conclude();
    }
    recovered_ = true;
    finder_.Forget();
    at_.reset();
    return absl::OkStatus();
  }

  absl::Status Conclude() {
    if (progress_.stop_reason != Status::STOP_REASON_UNSPECIFIED) return absl::OkStatus();
    RETURN_IF_ERROR(standing_.Consider(*objective_, point_, *at_, true));
    progress_.stop_reason = standing_.IsCertified() ? Status::TOLERANCE : Status::STALLED;
    if (standing_.IsCertified()) return absl::OkStatus();
    progress_.message = *standing_.gap() < standing_.value()
                            ? "steps no longer make progress, and the gap is still above --tol"
                            : "steps no longer make progress, and only a penalty or a bounded set "
                              "would give a proof; try --l2";
    return absl::OkStatus();
  }

  // A row on the wrong side has a loss of at least log 2.
  bool SeparatesEveryRow() const {
    const Regularizer& regularizer = context_.binding.regularizer;
    const internal::ShardSummary& totals = context_.data.totals;
    return loss_ == v1::Loss::LOGISTIC && regularizer.is_smooth() && regularizer.l2() == 0 &&
           totals.greatest_offset() == 0 &&
           at_->sum.loss() < totals.least_weight() * std::numbers::ln2 * (1 - 1e-9);
  }

  // float32 moves a score by about 3e-8 times the size of its terms, which matters if they cancel.
  bool RoundingMatters() const {
    const Frame& frame = objective_->frame();
    const size_t outputs = context_.binding.shape.outputs;
    const double squares = SumTerms(context_.pool, outputs, point_->size(), [&](size_t i) {
      const size_t j = i / outputs - 1;
      return (*point_)[i] * (*point_)[i] * (frame.spreads[j] + frame.shift(j) * frame.shift(j));
    });
    const double blur = 3e-8 * std::sqrt(squares);
    return blur * (0.1 * at_->slope_size + mean_curvature_ * blur) >
           0.02 * standing_.Required(at_->value);
  }

  void Report() {
    if (standing_.has_value()) progress_.objective = standing_.value();
    progress_.gap = standing_.gap();
    if (standing_.has_value() && standing_.value() > 0) {
      const double way =
          std::log(standing_.estimate() / standing_.value()) / std::log(options_.tolerance());
      if (way > progress_.fraction) progress_.fraction = std::min(way, 0.99);
    }
    progress_.needs_exact_values = progress_.stop_reason == Status::TOLERANCE &&
                                   context_.data.totals.rounded() && RoundingMatters();
  }

  v1::Method options_;
  MethodContext context_;
  v1::Loss::Kind loss_;
  CurvaturePlan plan_;
  std::optional<Objective> objective_;
  StepFinder finder_;
  Standing standing_;
  MethodProgress progress_;

  SharedPoint start_;
  double first_value_ = 0;
  SharedPoint point_;
  std::optional<Evaluation> at_;

  uint32_t stride_;
  double smoothing_ = 0;
  double least_smoothing_ = 0;
  SharedPoint smoother_point_;
  double smoother_ = 0;
  int stage_steps_ = 0;

  double mean_curvature_ = 0;
  double damping_ = 0;
  double boost_ = 1;
  bool accurate_ = false;
  int metric_age_ = 0;
  double metric_value_ = 0;

  double least_decrease_ = INFINITY;
  double last_progress_value_ = INFINITY;
  int idle_steps_ = 0;
  bool recovered_ = false;
  int retries_ = 0;
};

}  // namespace

std::unique_ptr<Method> MakeAutoMethod(const v1::Method& options, const MethodContext& context) {
  return std::make_unique<AutoMethod>(options, context);
}

}  // namespace talweg
