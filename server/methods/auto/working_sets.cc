#include "server/methods/auto/working_sets.h"

#include <algorithm>
#include <mutex>

#include "common/base/status.h"
#include "server/methods/archives.h"
#include "server/methods/auto/auto_method.h"
#include "server/methods/auto/column_subset.h"
#include "server/methods/auto/curvature_plan.h"
#include "server/methods/auto/rounding.h"
#include "server/methods/auto/standing.h"
#include "server/methods/balance.h"
#include "server/methods/start.h"

namespace talweg {
namespace {

using Status = v1::JobStatus;

// The sets that may fail to gain anything before all columns are taken.
constexpr int kPatience = 3;
// A set with a smaller share of new columns is taken for the last, and solved to the tolerance.
constexpr double kLeastLack = 0.01;

struct Choice {
  std::vector<uint32_t> columns;  // None if it would be over half of them.
  size_t missed = 0;              // The columns whose weights are 0 but should not be.
};

// Takes the columns in use, and then those whose slopes come nearest to outweighing their penalty.
Choice ChooseColumns(const Objective& objective, std::span<const double> point,
                     const Evaluation& at) {
  const MethodContext& context = objective.context();
  const PointShape shape = context.binding.shape;
  const Penalties penalties = context.binding.regularizer.penalties();
  std::vector<float> distances(shape.features);
  ForIndices(context.pool, 0, shape.features, [&](size_t j) {
    double room = INFINITY;
    for (size_t i = j * shape.outputs; i < (j + 1) * shape.outputs; ++i) {
      const double slope =
          point[shape.outputs + i] == 0 ? at.gradient()[shape.outputs + i] : INFINITY;
      room = std::min(room, penalties.l1(i) - std::abs(slope));
    }
    distances[j] = static_cast<float>(room / std::sqrt(objective.frame().spreads[j] + 1e-300));
  });
  const size_t used = std::ranges::count(distances, -INFINITY);
  const size_t wanted = std::ranges::count_if(distances, [](float d) { return d < 0; });
  // Far from the optimum most columns look useful, though it needs at most one for each row.
  // Without an L2 term, a set with far more columns than rows is also very slow to solve.
  const size_t rows = context.data.totals.rows();
  const size_t growth = context.binding.regularizer.l2() > 0 ? used : std::max(rows, used) / 4;
  const size_t most = std::max(used + std::min(used, growth), std::min(rows, shape.features / 4));
  const size_t size = std::min(wanted + wanted / 4, most) + 100;
  Choice choice{.missed = wanted - used};
  if (2 * size > shape.features) return choice;

  std::vector sorted = distances;
  std::ranges::nth_element(sorted, sorted.begin() + size);
  size_t ties = std::count(sorted.begin(), sorted.begin() + size, sorted[size]);
  for (uint32_t j = 0; j < shape.features; ++j) {
    const bool tie = distances[j] == sorted[size] && ties > 0;
    ties -= tie ? 1 : 0;
    if (tie || distances[j] < sorted[size]) choice.columns.push_back(j);
  }
  return choice;
}

// One working set, and the method that solves it.
struct Part {
  Part(const MethodContext& whole, std::vector<uint32_t> columns, std::span<const double> start,
       const v1::Method& options)
      : subset(whole, std::move(columns), start),
        method(MakeAutoMethod(options, subset.context())) {}

  bool is_whole() const { return subset.columns().empty(); }

  ColumnSubset subset;
  std::unique_ptr<Method> method;
};

class WorkingSets final : public Method {
 public:
  WorkingSets(const v1::Method& options, const MethodContext& context)
      : options_(WithAutoDefaults(options)),
        context_(context),
        standing_(context, options_.tolerance()) {}

  absl::Status Step() override {
    if (!objective_) return Begin();
    RETURN_IF_ERROR(part_->method->Step());
    Report();
    if (part_->is_whole() || !IsPartSpent()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::optional at, EndPart(/*must_prove=*/false));
    if (!at) return Adopt({}, options_);
    return standing_.IsCertified() ? absl::OkStatus() : BeginPart(*at);
  }

  absl::StatusOr<std::vector<double>> Finish() override {
    if (!objective_) RETURN_IF_ERROR(Begin());
    if (part_ && part_->is_whole()) {
      ASSIGN_OR_RETURN(std::vector point, part_->method->Finish());
      Report();
      return point;
    }
    if (progress_.stop_reason == kRunning) RETURN_IF_ERROR(EndPart(/*must_prove=*/true).status());
    if (progress_.stop_reason == kRunning) progress_.stop_reason = Status::STALLED;
    const std::scoped_lock lock(mutex_);
    part_.reset();
    return standing_.Point();
  }

  void Serialize(AnyArchive any) override {
    std::visit([this](auto* archive) { SerializeState(*archive); }, any);
    if (part_) part_->method->Serialize(any);
  }

  const MethodProgress& progress() const override { return progress_; }
  v1::Method options() const override { return options_; }
  std::vector<double> Last() const override { return Average(); }

  std::vector<double> Average() const override {
    std::unique_lock lock(mutex_);
    const std::shared_ptr part = part_;
    lock.unlock();
    return part ? part->subset.Widen(part->method->Average()) : standing_.Point();
  }

 private:
  static constexpr Status::StopReason kRunning = Status::STOP_REASON_UNSPECIFIED;

  template <class Archive>
  void SerializeState(Archive& archive) {
    SerializeOptional(archive, objective_, [this] { objective_.emplace(context_); });
    if (!objective_) return;
    standing_.Serialize(archive, *objective_);
    archive(progress_, point_, ended_steps_, idle_parts_, lack_, values_, part_options_);
    if (!SerializePresence(archive, part_)) return;
    std::vector<uint32_t> columns = part_ ? part_->subset.columns() : std::vector<uint32_t>();
    archive(columns);
    if constexpr (Archive::is_loading::value) {
      part_ = std::make_shared<Part>(context_, std::move(columns), *point_, part_options_);
    }
  }

  absl::Status Begin() {
    ASSIGN_OR_RETURN(Frame frame, SurveyFrame(context_, 0, /*fills_in=*/true));
    objective_.emplace(context_, std::move(frame));
    ASSIGN_OR_RETURN(const Evaluation at, ChooseStart());
    // Without a dense block's shifts, such columns could keep the proof from passing.
    if (objective_->frame().needs_tolerance || std::isinf(at.value)) return Adopt({}, options_);
    RETURN_IF_ERROR(Judge(at, /*must_prove=*/false));
    return standing_.IsCertified() ? absl::OkStatus() : BeginPart(at);
  }

  // A given start counts only if it is better than the usual one.
  absl::StatusOr<Evaluation> ChooseStart() {
    point_ = Share(StartingPoint(context_, objective_->frame()));
    internal::Sweep request;
    request.set_skip_gradient(!context_.start.empty());
    ASSIGN_OR_RETURN(Evaluation usual, objective_->Evaluate(*point_, {}, std::move(request)));
    standing_.SetScale(usual.value);
    if (context_.start.empty()) return usual;
    SharedPoint given = Share(StartingPoint(context_, objective_->frame(), context_.start));
    ASSIGN_OR_RETURN(Evaluation at, objective_->Evaluate(*given, {}, {}));
    if (!(at.value < usual.value)) return objective_->Evaluate(*point_, {}, {});
    point_ = std::move(given);
    return at;
  }

  absl::Status BeginPart(const Evaluation& at) {
    if (idle_parts_ >= kPatience) return Adopt({}, options_);
    Choice choice = ChooseColumns(*objective_, *point_, at);
    if (choice.columns.empty()) return Adopt({}, options_);
    lack_ = static_cast<double>(choice.missed) / choice.columns.size();
    values_ = {at.value};
    v1::Method options = options_;
    const double gap = 0.8 * std::pow(0.3, idle_parts_) * standing_.Required(at.value);
    options.set_tolerance(gap / std::max(at.value, 1e-300));
    return Adopt(std::move(choice.columns), options);
  }

  // After a set that lacked many columns, the next will lack some too. It is not worth solving
  // closely.
  bool IsPartSpent() {
    constexpr size_t kWindow = 3;
    if (part_->method->progress().stop_reason != kRunning) return true;
    if (lack_ < kLeastLack || !part_->method->progress().objective) return false;
    const double value = values_.emplace_back(*progress_.objective);
    if (values_.size() <= kWindow + 1) return false;
    return values_[values_.size() - 1 - kWindow] - value <= 0.01 * (values_[0] - value);
  }

  absl::Status Adopt(std::vector<uint32_t> columns, const v1::Method& options) {
    part_options_ = options;
    auto part = std::make_shared<Part>(context_, std::move(columns), *point_, options);
    RETURN_IF_ERROR(part->method->Step());  // Only then has it a point to show.
    ended_steps_ = progress_.steps;
    const std::scoped_lock lock(mutex_);
    part_.swap(part);
    return absl::OkStatus();
  }

  // Nothing if the part has led uphill, as its first steps on a sample of the rows can.
  absl::StatusOr<std::optional<Evaluation>> EndPart(bool must_prove) {
    SharedPoint point = Share(Average());
    ASSIGN_OR_RETURN(Evaluation at, EvaluateBalanced(*point));
    const double value = standing_.value();
    const double gap = standing_.gap();
    const double required = standing_.Required(value);
    if (!(at.value <= value + required)) {
      Report(value);
      return std::nullopt;
    }
    point_ = std::move(point);
    RETURN_IF_ERROR(Judge(at, must_prove));
    idle_parts_ += standing_.gap() < gap / 2 || at.value < value - required ? 0 : 1;
    return at;
  }

  // With an intercept, only balanced slopes give a lower bound. The part's columns give the same
  // scores, so a cheap sweep of those tells how to balance them.
  absl::StatusOr<Evaluation> EvaluateBalanced(std::span<const double> point) const {
    if (!context_.binding.shape.intercept) return objective_->Evaluate(point, {}, {});
    internal::Sweep request;
    request.set_skip_gradient(true);
    ASSIGN_OR_RETURN(
        const Evaluation plain,
        Objective(part_->subset.context()).Evaluate(part_->method->Average(), {}, request));
    request.Clear();
    Assign(request.mutable_scales(), BalancingScales(context_.binding, View(plain.sum.balance())));
    ASSIGN_OR_RETURN(Evaluation at, objective_->Evaluate(point, {}, std::move(request)));
    // A closer proof starts from the plain slopes.
    *at.sum.mutable_balance() = plain.sum.balance();
    return at;
  }

  // `at` is an evaluation of `point_` on all columns.
  absl::Status Judge(const Evaluation& at, bool must_prove) {
    RETURN_IF_ERROR(standing_.Consider(*objective_, point_, at, must_prove));
    Report(at.value);
    if (standing_.IsCertified()) progress_.stop_reason = Status::TOLERANCE;
    if (standing_.IsCertified() || must_prove) {
      progress_.needs_exact_values =
          (part_ && part_->method->progress().needs_exact_values) ||
          RoundingMatters(*objective_, *point_, at, standing_.Required(at.value));
    }
    return absl::OkStatus();
  }

  void Report() {
    const MethodProgress& part = part_->method->progress();
    if (!part_->is_whole()) {
      Report(part.objective.value_or(standing_.value()));
      if (lack_ < kLeastLack) progress_.fraction = std::max(progress_.fraction, part.fraction);
    } else if (part.objective) {
      const double fraction = std::max(progress_.fraction, part.fraction);
      progress_ = part;
      progress_.fraction = fraction;
      // The earlier sets may have proven more.
      const double known = std::max(*part.objective - standing_.lower_bound(), 0.0);
      progress_.gap = std::min(part.gap.value_or(known), known);
    }
    progress_.steps = ended_steps_ + part.steps;
  }

  void Report(double value) {
    progress_.objective = value;
    progress_.gap = std::max(value - standing_.lower_bound(), 0.0);
    NoteWay(*progress_.gap / value, options_, progress_);
  }

  v1::Method options_;
  MethodContext context_;
  std::optional<Objective> objective_;
  Standing standing_;
  MethodProgress progress_;
  SharedPoint point_;  // Where the present part began, or the last one ended.
  uint64_t ended_steps_ = 0;
  int idle_parts_ = 0;
  v1::Method part_options_;
  double lack_ = 0;             // The share of the part's columns that the one before it missed.
  std::vector<double> values_;  // Of F, in the present part.

  mutable std::mutex mutex_;  // For changing the next, and for reading it on other threads.
  std::shared_ptr<Part> part_;
};

}  // namespace

bool SuitsWorkingSets(const MethodContext& context) {
  const Regularizer& regularizer = context.binding.regularizer;
  return regularizer.l1() > 0 && !regularizer.is_constrained() &&
         IsSmooth(context.binding.problem.loss().kind()) && !Standing::Polishes(context.data) &&
         CurvaturePlan(context).columns() < context.binding.shape.features;
}

std::unique_ptr<Method> MakeWorkingSets(const v1::Method& options, const MethodContext& context) {
  return std::make_unique<WorkingSets>(options, context);
}

}  // namespace talweg
