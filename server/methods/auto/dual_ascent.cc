#include "server/methods/auto/dual_ascent.h"

#include <algorithm>
#include <cmath>

#include "common/base/random.h"
#include "common/base/status.h"
#include "common/link/ascent_column.h"
#include "server/methods/balance.h"
#include "server/methods/certificate.h"

namespace talweg {
namespace {

// The weight of the means' outer product in the metric, beside that of the squares.
constexpr double kMeansShare = 0.7;

// The metric's diagonal.
class Diagonal {
 public:
  Diagonal(const Objective& objective, double curvature)
      : penalties_(objective.context().binding.regularizer.penalties()),
        shifts_(objective.frame().shifts),
        spreads_(objective.frame().spreads),
        curvature_(curvature) {}

  double l2(size_t j) const { return penalties_.l2(j); }
  double Square(size_t j) const {
    return spreads_[j] + (j < shifts_.size() ? shifts_[j] * shifts_[j] : 0);
  }
  double operator()(size_t j) const { return l2(j) + curvature_ * Square(j); }

 private:
  Penalties penalties_;
  std::span<const double> shifts_;
  std::span<const double> spreads_;
  double curvature_;
};

// The sum of the columns' squares, each over its penalty, to some power.
double SumOfLoads(const Objective& objective, int power) {
  const Diagonal diagonal(objective, 0);
  return SumTerms(objective.context().pool, 0, objective.frame().spreads.size(), [=](size_t j) {
    const double load = diagonal.Square(j) / diagonal.l2(j);
    return power == 1 ? load : load * load;
  });
}

// About how many shards have a column of so many rows. Each takes all of them to push as it does.
double Sharers(double rows, double shards) {
  return 1 + (shards - 1) * (1 - std::exp(-std::max(rows - 1, 0.0) / shards));
}

}  // namespace

bool DualAscent::Suits(const Objective& objective) {
  const MethodContext& context = objective.context();
  const Regularizer& regularizer = context.binding.regularizer;
  const uint64_t rows = context.data.totals.rows();
  // The slopes travel with every task, so they may not dwarf the point or overfill a message.
  const bool wide = rows <= std::min<uint64_t>(8 * context.binding.shape.features, 100'000'000);
  // A step of its own for each row is dear if rows are short, and many shards hold each other back.
  const bool pays = context.data.totals.entries() >= 8 * rows && context.rounds.shards() <= 8;
  if (!wide || !pays || context.binding.shape.outputs > 1 || !regularizer.is_smooth() ||
      regularizer.l2() == 0 || objective.frame().needs_tolerance) {
    return false;
  }
  // How far a row's slope moves its own score. If hardly at all, the intercept does the work.
  const double freedom = SumOfLoads(objective, 1) / rows;
  if (context.binding.shape.intercept && freedom < 0.03) return false;
  // The rows for each of the columns that carry most of the data. Text has tens; tables of
  // categories have thousands, and there a row's slope can do little alone.
  const double crowding = SumOfLoads(objective, 2) / (rows * freedom * freedom);
  return crowding <= 200;
}

void DualAscent::Start(std::span<const double> point, const Evaluation& glance) {
  const MethodContext& context = objective_.context();
  point_.assign(point.begin(), point.end());
  gradient_.resize(point.size());
  const double stiffness =
      SumOfLoads(objective_, 1) * context.rounds.shards() / context.data.totals.rows();
  // As the shards will work it out. It is never 0, though the first scores may all lie far out.
  const double own = std::max(glance.sum.curvature() / glance.sum.weight(),
                              glance.slope_size * glance.slope_size / (2 * glance.loss + 1e-300));
  mean_curvature_ = own / 2 + 1e-30;  // Too little would let the first pass swing.
  curvature_ = own / (2 + own * stiffness / 4) + 1e-30;
}

DualAscent::MeanNorms DualAscent::DescribeColumns(internal::Ascent& request) const {
  const MethodContext& context = objective_.context();
  const std::span out = Allocate(request.mutable_columns(), 2 * (point_.size() - 1));
  const std::span<const float> means = objective_.frame().means;
  const Diagonal diagonal(objective_, curvature_);
  return SumChunks(context.pool, 0, means.size(), [&](Chunk chunk) {
    MeanNorms norms;
    uint64_t rows = 0;
    double sharers = 1;
    double root = 1;
    for (size_t j = chunk.begin; j < chunk.end; ++j) {
      if (context.data.column_rows[j] != rows) {  // Seldom, since they descend.
        rows = context.data.column_rows[j];
        sharers = Sharers(rows, context.rounds.shards());
        root = std::sqrt(sharers);
      }
      const double inverse = 1 / diagonal(j);
      const auto column =
          AscentColumn::Of(static_cast<float>(point_[j + 1]), static_cast<float>(sharers * inverse),
                           static_cast<float>(root * inverse * means[j]));
      out[2 * j] = column.weight;
      out[2 * j + 1] = column.step;
      // As rounded, or else the relief could exceed what it relieves.
      norms.plain += column.factor() / column.step * column.factor();
      norms.penalised += means[j] / (diagonal(j) + diagonal.l2(j)) * means[j];
    }
    return norms;
  });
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
  const MeanNorms norms = DescribeColumns(request);
  const double intercept_step = InterceptStep(norms);
  const double shards = context.rounds.shards();
  request.set_intercept(point_[0]);
  request.set_intercept_step(shards * intercept_step);
  request.set_intercept_factor(std::sqrt(shards) * intercept_step);
  request.set_relief(1 / (1 / (kMeansShare * mean_curvature_) + norms.plain + intercept_step));
  request.set_common_step(norms.plain > 0 ? 1 / norms.plain : 0);
  request.set_scale(1 / context.data.totals.weight());
  request.set_seed(Random(context.seed, gaps_.size()).Next());
  ASSIGN_OR_RETURN(RoundResult result, RunAnchored(context.rounds, std::move(task), slopes_));

  internal::Sum& sum = result.sum;
  slopes_ = std::make_shared<Slopes::element_type>(std::move(result.outputs));
  balance_.assign(sum.balance().begin(), sum.balance().end());
  const PenaltyParts penalty = MoveWeights(Edit(sum.mutable_vector()), norms);
  curvature_ = std::max(curvature_ / 4, sum.diagonal(0) / sum.diagonal(1));
  mean_curvature_ = std::max(mean_curvature_ / 16, sum.curvature() / sum.weight());
  value_ = sum.loss() / sum.weight() + penalty.value;
  // The rows have met the slack from before this step, which has presumably fallen as in the last.
  const double slack = std::max(sum.slack() / sum.weight(), 0.0);
  const double fall = slack < slack_ ? slack / slack_ : 1;
  slack_ = slack;
  gaps_.push_back(fall * slack + penalty.gap);
  return absl::OkStatus();
}

// A proximal step in the metric, against a gradient that has gone on changing as it just did.
DualAscent::PenaltyParts DualAscent::MoveWeights(std::span<double> change, MeanNorms norms) {
  ThreadPool& pool = objective_.context().pool;
  const std::span<const float> means = objective_.frame().means;
  const Diagonal diagonal(objective_, curvature_);
  const double intercept_step = InterceptStep(norms);
  gradient_[0] += change[0];
  const double intercept_move = intercept_step * (gradient_[0] + change[0]);
  double* weights = point_.data() + 1;
  double* gradient = gradient_.data() + 1;
  double* pull = change.data() + 1;
  const double mean_move = intercept_move + SumTerms(pool, 0, means.size(), [=](size_t j) {
                             gradient[j] += pull[j];
                             pull[j] += gradient[j] + diagonal.l2(j) * weights[j];
                             return means[j] * pull[j] / (diagonal(j) + diagonal.l2(j));
                           });
  const double held =
      mean_move / (1 / (kMeansShare * mean_curvature_) + norms.penalised + intercept_step);
  point_[0] -= intercept_move - intercept_step * held;
  return SumChunks(pool, 0, means.size(), [=](Chunk chunk) {
    PenaltyParts parts;
    for (size_t j = chunk.begin; j < chunk.end; ++j) {
      const double l2 = diagonal.l2(j);
      weights[j] -= (pull[j] - held * means[j]) / (diagonal(j) + l2);
      const double slope = gradient[j] + l2 * weights[j];
      parts = parts + PenaltyParts{l2 * weights[j] * weights[j], slope * slope / l2};
    }
    return PenaltyParts{parts.value / 2, parts.gap / 2};
  });
}

bool DualAscent::IsSlow() const {
  const bool smooth = IsSmooth(objective_.context().binding.problem.loss().kind());
  const size_t window = smooth ? 5 : 20;
  if (!std::isfinite(gap())) return true;
  if (gaps_.size() <= window) return false;
  const double pace = std::log(gaps_[gaps_.size() - 1 - window] / gaps_.back()) / window;
  const double way = std::max(std::log(gaps_.back() / (1e-4 * value_)), 4.0);
  return optimism_ > 100 || !(way < pace * (smooth ? 100 : 500));
}

std::vector<double> DualAscent::Point() const {
  std::vector<double> point = point_;
  objective_.frame().MoveIntercepts(1, 1, point_, point);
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
