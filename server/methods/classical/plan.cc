#include "server/methods/classical/plan.h"

#include <algorithm>
#include <cmath>

#include "common/base/status.h"
#include "common/job/spec.h"
#include "common/math/descent.h"

namespace talweg {
namespace {

using Theorem = Plan::Theorem;

// The error is the assumption that fails.
absl::StatusOr<Theorem> FindTheorem(const v1::Method& options, const MethodContext& context) {
  const Regularizer& regularizer = context.binding.regularizer;
  const double radius = regularizer.MaxNorm();
  if (!IsPlain(options.kind())) {
    return BadInput("it covers only --method gd and sgd");
  }
  if (std::isinf(radius))
    return BadInput("it needs a bounded set, such as --constraint l2-ball:10");
  if (context.binding.shape.intercept) {
    return BadInput("a free intercept lies outside the set; add --no-intercept");
  }
  if (!context.start.empty()) return BadInput("it does not cover --init");
  if (regularizer.has_units()) return BadInput("it does not cover --standardize");
  if (options.staleness() > 0) return BadInput("it does not cover --staleness");
  if (options.local_steps() > 1) return BadInput("it does not cover --local-steps");
  if (options.schedule() == v1::Method::INVERSE_SQRT) {
    return BadInput("it does not cover --schedule inverse-sqrt");
  }
  const double l2 = regularizer.l2();
  if (options.schedule() == v1::Method::INVERSE &&
      (l2 == 0 || (options.has_step_size() && std::abs(options.step_size() * l2 - 1) > 1e-12))) {
    return BadInput("it covers --schedule inverse only with --l2 above 0 and the step 1 / l2");
  }
  const internal::ShardSummary& totals = context.data.totals;
  const double reach =
      radius * totals.greatest_norm() + (IsClassifier(context.binding.problem.loss().kind())
                                             ? totals.greatest_offset()
                                             : totals.greatest_target());
  const double row_norm = totals.greatest_weighted_norm() * totals.rows() / totals.weight();
  const double norm = context.binding.loss->MaxSlope(reach) * row_norm + l2 * radius;
  if (!std::isfinite(norm)) return BadInput("this loss has no usable bound on its gradients");
  // A set of one point, or rows of zeros, must not make the step 0 or infinite.
  return Theorem{std::max(regularizer.MaxDistanceFromStart(), 1e-100), std::max(norm, 1e-100), l2};
}

// The fewest steps whose bound is at most epsilon.
absl::StatusOr<double> StepsFor(double epsilon, const Plan& plan) {
  const auto [distance, norm, l2] = *plan.theorem;
  if (plan.options.schedule() == v1::Method::INVERSE) {
    uint64_t low = 0;
    uint64_t high = 2 * kMaxSteps;
    while (high - low > 1) {
      const uint64_t middle = (low + high) / 2;
      (*plan.Bound(middle) <= epsilon ? high : low) = middle;
    }
    return high;
  }
  if (!plan.options.has_step_size()) return std::pow(distance * norm / epsilon, 2);
  const double step = plan.options.step_size();
  const double floor = step * norm * norm / 2;
  if (floor >= epsilon) {
    return BadInput(
        "with --step-size {} the bound never falls below {:.3g}, so --epsilon {} is out of reach",
        step, floor, epsilon);
  }
  return distance * distance / (2 * step * (epsilon - floor));
}

absl::StatusOr<double> CountSteps(const Plan& plan, const DataSet& data) {
  const v1::Method& options = plan.options;
  if (options.has_steps()) return options.steps();
  if (options.has_epsilon()) return StepsFor(options.epsilon(), plan);
  if (options.one_pass() && plan.is_local() && !options.batch_all()) {
    return static_cast<double>(std::ranges::max(data.shard_rows)) / options.batch_rows();
  }
  const double passes = options.one_pass() ? 1 : options.passes();
  // 1.1 * 100 is a little over 110, which must not be rounded up to a further step.
  return passes * data.totals.rows() / RowsPerStep(options, data) * (1 - 1e-15);
}

}  // namespace

void SettleBatch(v1::Method& options) {
  if (options.kind() == v1::Method::GD) options.set_batch_all(true);
  if (!options.batch_all() && !options.has_batch_rows()) options.set_batch_rows(64);
}

// A batch's entries cost more each than a point's weights do, but each shard answers a point with
// a whole vector.
std::optional<double> SparseEntries(const v1::Method& options, const DataSet& data,
                                    PointShape shape) {
  if (options.batch_all()) return std::nullopt;
  const double entries =
      static_cast<double>(options.batch_rows()) * data.totals.entries() / data.totals.rows();
  return entries < shape.features ? std::optional(entries) : std::nullopt;
}

double RowsPerStep(const v1::Method& options, const DataSet& data) {
  if (options.batch_all()) return data.totals.rows();
  const auto shards =
      std::ranges::count_if(data.shard_rows, [](uint64_t rows) { return rows > 0; });
  return static_cast<double>(options.batch_rows()) * (options.local_steps() > 1 ? shards : 1);
}

double LocalStepsWithin(double seconds, const v1::Method& options, const MethodContext& context) {
  const internal::ShardSummary& totals = context.data.totals;
  const PointShape shape = context.binding.shape;
  v1::Method settled = options;
  SettleBatch(settled);
  const bool lazy = IsLazy(options.kind(), context.binding.regularizer);
  const double row = (8 + 2.0 * totals.entries() / totals.rows()) * shape.outputs;
  const double update = 100 + (lazy ? 0 : 5.0 * shape.size());
  const double shards = std::min<uint64_t>(context.rounds.shards(), totals.rows());
  const double nanoseconds = RowsPerStep(settled, context.data) * row + shards * update;
  return std::max(2.0, std::floor(1e9 * seconds / nanoseconds));
}

std::optional<double> Plan::Bound(uint64_t steps_taken) const {
  if (!theorem || steps_taken == 0) return std::nullopt;
  const auto [distance, norm, l2] = *theorem;
  const double t = steps_taken;
  if (options.schedule() == v1::Method::INVERSE)
    return norm * norm * (1 + std::log(t + 1)) / (2 * l2 * t);
  const double step = options.step_size();
  return distance * distance / (2 * step * t) + step * norm * norm / 2;
}

absl::StatusOr<Plan> MakePlan(const v1::Method& options, const MethodContext& context) {
  Plan plan{.options = options};
  v1::Method& settled = plan.options;
  SettleBatch(settled);
  if (options.schedule() == v1::Method::SCHEDULE_UNSPECIFIED)
    settled.set_schedule(v1::Method::CONSTANT);
  if (options.output() == v1::Method::OUTPUT_UNSPECIFIED) {
    settled.set_output(options.one_pass() ? v1::Method::AVERAGE : v1::Method::BEST);
  }
  if (!options.has_steps() && !options.has_passes() && !options.has_epsilon() &&
      !options.one_pass()) {
    settled.set_passes(10);
  }

  const absl::StatusOr<Theorem> theorem = FindTheorem(settled, context);
  if (theorem.ok()) {
    plan.theorem = *theorem;
  } else if (options.has_epsilon()) {
    return BadInput("--epsilon rests on the convergence theorem, and {}",
                    MessageOf(theorem.status()));
  }
  ASSIGN_OR_RETURN(const double steps, CountSteps(plan, context.data));
  if (!(steps <= kMaxSteps))
    return BadInput("that would take {:.3g} steps; the limit is {}", steps, kMaxSteps);
  plan.steps = std::max(1.0, std::ceil(steps));
  if (theorem.ok() && !options.has_step_size()) {
    settled.set_step_size(settled.schedule() == v1::Method::INVERSE
                              ? 1 / theorem->l2
                              : theorem->distance /
                                    (theorem->gradient_norm * std::sqrt(plan.steps)));
  }
  return plan;
}

}  // namespace talweg
