#include "server/methods/auto/dual_ascent.h"

#include <algorithm>
#include <cmath>

#include "common/base/random.h"
#include "common/base/status.h"
#include "common/link/ascent_column.h"
#include "server/methods/auto/curvature_plan.h"
#include "server/methods/auto/standing.h"
#include "server/methods/balance.h"
#include "server/methods/certificate.h"

namespace talweg {
namespace {

// The weight of the means' outer product in the metric, beside that of the squares.
constexpr double kMeansShare = 0.7;
// Plain ADMM leaves half of most errors in each round. See AscentMetric::Lead.
constexpr double kLead = 0.55;
// With a smooth loss, bold steps that leave more of the gap than this have begun to swing.
constexpr double kSwinging = 0.8;

// How far the rows step: see AscentMetric::SetAgreement and Ascent.softening.
struct StepLength {
  double agreement;
  double softening;
};

// Rows of different shards seldom push a rare column the same way, and bold steps count on that.
// They swing where it is wrong and the penalty is too weak to damp them. A loss with kinks bounds
// its slopes, so there they are less bold and need no retreat.
StepLength ChooseStepLength(bool bold, bool smooth, double shards) {
  const double least = std::min(0.55 + 0.5 / shards, 1.0);  // Below a half, all would swing.
  if (!bold) return {.agreement = 1, .softening = std::max(least, 0.8)};
  return {.agreement = smooth ? 0.2 : 2.0 / 3, .softening = least};
}

}  // namespace

bool DualAscent::Suits(const Objective& objective) {
  const MethodContext& context = objective.context();
  const PointShape shape = context.binding.shape;
  const Regularizer& regularizer = context.binding.regularizer;
  const uint64_t rows = context.data.totals.rows();
  // The weights have to follow from the slopes.
  const bool can = regularizer.is_ridge() && !objective.frame().needs_tolerance;
  const bool wide = CanCarrySlopes(rows, shape) && SlopesCanTravel(context.data, shape) &&
                    !CurvaturePlan(context).is_complete() && !Standing::Polishes(context.data);
  // Newton steps make better use of a given start, unless rows keep crossing to flat parts.
  const bool starts_well =
      context.start.empty() || HasFlatParts(context.binding.problem.loss().kind());
  // A step of its own for each row is dear if rows are short.
  return can && wide && starts_well && context.data.totals.entries() >= 8 * rows;
}

// Text has tens; tables of categories have thousands, and there a row's slope can do little alone.
double DualAscent::Crowding() const {
  const AscentMetric::Loads& loads = metric_.loads();
  return objective_.context().data.totals.rows() * loads.squares / (loads.sum * loads.sum);
}

bool DualAscent::Pays() const {
  const MethodContext& context = objective_.context();
  const double rows = context.data.totals.rows();
  // How far a row's slope moves its own score. If hardly at all, the intercept does the work.
  const double freedom = metric_.loads().sum / rows;
  if (context.binding.shape.intercept && freedom < 0.03) return false;
  // Where every row can reach its margin, Newton steps on the squared hinge take longer still.
  const uint32_t shards = context.rounds.shards();
  const bool newton_crawls = context.binding.problem.loss().kind() == v1::Loss::SQUARED_HINGE &&
                             context.binding.shape.features >= rows && freedom >= shards / 4.0;
  if (shards > kMostShards && !newton_crawls) return false;
  return Crowding() <= 200;
}

void DualAscent::Start(std::span<const double> point, const Evaluation& glance) {
  const MethodContext& context = objective_.context();
  point_.assign(point.begin(), point.end());
  objective_.Unshift(point_);
  gradient_.resize(point.size());
  intercept_leads_.resize(outputs());
  const double stiffness =
      metric_.loads().sum * context.rounds.shards() / context.data.totals.rows();
  // As the shards will work it out. It is never 0, though the first scores may all lie far out.
  const double own = std::max(glance.sum.curvature() / glance.sum.weight() / outputs(),
                              glance.SecantCurvature(outputs()));
  mean_curvature_ = own / 2 + 1e-30;  // Too little would let the first pass swing.
  curvature_ = own / (3 + own * stiffness / 3) + 1e-30;
}

// It moves as easily as the weights can shift all scores. Any stiffer, and the two would be slow
// to share that work out.
double DualAscent::InterceptStep(MeanNorms norms) const {
  return objective_.context().binding.shape.intercept ? norms.plain + 1 / mean_curvature_ : 0;
}

absl::Status DualAscent::Step() {
  const MethodContext& context = objective_.context();
  internal::Task task;
  internal::Ascent& request = *task.mutable_ascent();
  const std::span weights = std::span(point_).subspan(outputs());
  const bool smooth = IsSmooth(context.binding.problem.loss().kind());
  const double shards = context.rounds.shards();
  const StepLength length = ChooseStepLength(bold_, smooth, shards);
  metric_.SetAgreement(length.agreement);
  const MeanNorms norms =
      metric_.Describe(curvature_, lead_, std::span(gradient_).subspan(outputs()), weights,
                       Allocate(request.mutable_columns(),
                                AscentColumnSize(outputs()) * context.binding.shape.features));
  for (size_t k = 0; k < outputs(); ++k) point_[k] -= intercept_leads_[k];
  const double intercept_step = InterceptStep(norms);
  Assign(request.mutable_intercepts(), std::span(point_).first(outputs()));
  request.set_intercept_step(shards * intercept_step);
  request.set_intercept_factor(std::sqrt(shards) * intercept_step);
  request.set_relief(1 / (1 / (kMeansShare * mean_curvature_) + norms.plain + intercept_step));
  request.set_common_step(norms.plain > 0 ? 1 / norms.plain : 0);
  request.set_softening(length.softening);
  request.set_scale(1 / context.data.totals.weight());
  request.set_seed(Random(context.seed, gaps_.size()).Next());
  ASSIGN_OR_RETURN(RoundResult result, RunAnchored(context, std::move(task), slopes_));

  internal::Sum& sum = result.sum;
  slopes_ = std::make_shared<Slopes::element_type>(std::move(result.outputs));
  balance_.assign(sum.balance().begin(), sum.balance().end());
  const AscentMetric::Arrival arrival = MoveWeights(Edit(sum.mutable_vector()), norms);
  curvature_ = std::max(curvature_ / 4, sum.diagonal(0) / sum.diagonal(1));
  // Rows that have all passed their kinks have none, and too soft a metric would throw them back.
  mean_curvature_ = std::max(mean_curvature_ / (smooth ? 16 : 2), sum.curvature() / sum.weight());
  value_ = sum.loss() / sum.weight() + arrival.penalty;
  // The rows have met the slack from before this step, which has presumably fallen as in the last.
  const double slack = std::max(sum.slack() / sum.weight(), 0.0);
  const double fall = slack < slack_ ? slack / slack_ : 1;
  slack_ = slack;
  gaps_.push_back(fall * slack + arrival.gap);
  if (smooth && gaps_.size() > 2 && gaps_.back() > kSwinging * gaps_[gaps_.size() - 2])
    bold_ = false;
  return absl::OkStatus();
}

// A proximal step in the metric, against a gradient that has gone on changing as it just did.
AscentMetric::Arrival DualAscent::MoveWeights(std::span<double> change, MeanNorms norms) {
  const double intercept_step = InterceptStep(norms);
  const double give = 1 / (kMeansShare * mean_curvature_) + intercept_step;
  const std::span weights = std::span(point_).subspan(outputs());
  const std::span gradient = std::span(gradient_).subspan(outputs());
  const std::span pull = change.subspan(outputs());
  AscentMetric::ByOutput held = metric_.Extrapolate(curvature_, weights, gradient, pull);
  for (size_t k = 0; k < outputs(); ++k) {
    gradient_[k] += change[k];
    const double intercept_move = intercept_step * (gradient_[k] + change[k]);
    held[k] = (held[k] + intercept_move) / (give + norms.penalised);
    point_[k] -= intercept_move - intercept_step * held[k];
  }
  AscentMetric::Arrival arrival = metric_.Move(curvature_, held, gradient, pull, weights);
  for (size_t k = 0; k < outputs(); ++k) {
    held[k] = (intercept_step * gradient_[k] + arrival.mean_move[k]) / (give + arrival.mean_norm);
    intercept_leads_[k] = kLead * intercept_step * (gradient_[k] - held[k]);
  }
  lead_ = {kLead, curvature_, std::move(held)};
  return arrival;
}

bool DualAscent::IsSlow() const {
  const v1::Loss::Kind loss = objective_.context().binding.problem.loss().kind();
  // The rows have settled, and what is left lies in columns that they share.
  const bool tied = IsSmooth(loss) && Crowding() > 20 && slack_ < 0.1 * gaps_.back();
  // Rows that enter and leave flat parts make the guesses jump, and Newton steps slow.
  const bool patient = HasFlatParts(loss) && !tied;
  const size_t window = patient ? 20 : 5;
  if (!std::isfinite(gap())) return true;
  if (gaps_.size() <= window) return false;
  const double pace = std::log(gaps_[gaps_.size() - 1 - window] / gaps_.back()) / window;
  // Newton steps would have as much further to go under a tighter tolerance, so that has no say.
  constexpr double kNearGap = 1e-4;
  const double way = std::max(std::log(gaps_.back() / (kNearGap * value_)), 4.0);
  return optimism_ > 100 || !(way < pace * (patient ? 500 : tied ? 20 : 100));
}

std::vector<double> DualAscent::Point() const {
  std::vector<double> point = point_;
  objective_.frame().MoveIntercepts(1, outputs(), point_, point);
  return point;
}

absl::StatusOr<Evaluation> DualAscent::Evaluate(std::span<const double> point) {
  const Binding& binding = objective_.context().binding;
  internal::Sweep request;
  if (binding.shape.intercept) Assign(request.mutable_scales(), BalancingScales(binding, balance_));
  request.set_return_slopes(true);
  ASSIGN_OR_RETURN(Evaluation at, objective_.Evaluate(point, {0, slopes_}, std::move(request)));
  optimism_ = std::max(1.0, EstimateGap(objective_, point, at).gap / gaps_.back());
  // The steps' changes are rounded to float32, so their sum drifts away from this gradient.
  slopes_ = at.slopes;
  balance_.assign(at.sum.balance().begin(), at.sum.balance().end());
  gradient_ = objective_.LossGradient(point, at);
  return at;
}

}  // namespace talweg
