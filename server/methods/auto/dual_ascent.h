#pragma once

#include <vector>

#include "server/methods/auto/ascent_metric.h"

namespace talweg {

// Coordinate ascent on the dual, for wide data under an L2 penalty. In one round every shard moves
// the slopes of its rows one by one, and the server then moves the weights.
//
// It is over-relaxed ADMM between the shards, in a metric of the weights: the penalty, plus a
// typical curvature times the columns' squares and the outer product of their means. Without that
// product, each shard would hold back whatever shifts its mean score, and the shards could not
// trade such shifts.
class DualAscent {
 public:
  // More hold each other back.
  static constexpr uint32_t kMostShards = 8;

  // The slopes travel with every task, so they may not dwarf the point.
  static bool CanCarrySlopes(uint64_t rows, PointShape shape) { return rows <= 8 * shape.features; }
  // Whether it can solve a problem of this kind and shape, and might beat Newton steps.
  static bool Suits(const Objective& objective);

  explicit DualAscent(const Objective& objective) : objective_(objective), metric_(objective) {}

  // Whether the columns too make that likely.
  bool Pays() const;

  // The slopes start at 0. `glance` is a rough evaluation of `point`.
  void Start(std::span<const double> point, const Evaluation& glance);
  // Takes one round.
  absl::Status Step();

  // Guesses, for Point().
  double value() const { return value_; }
  double gap() const { return optimism_ * gaps_.back(); }
  // Whether Newton steps would probably get there sooner.
  bool IsSlow() const;

  // In the objective's frame.
  std::vector<double> Point() const;
  const Slopes& slopes() const { return slopes_; }
  // Evaluates Point() with the present slopes, which proves a gap. Takes one round.
  absl::StatusOr<Evaluation> Evaluate(std::span<const double> point);

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(point_, gradient_, slopes_, balance_, curvature_, mean_curvature_, value_, slack_,
            gaps_, optimism_, bold_, lead_.share, lead_.curvature, lead_.held, intercept_leads_);
  }

 private:
  using MeanNorms = AscentMetric::MeanNorms;

  // The rows for each of the columns that carry most of the data.
  double Crowding() const;
  // 1 / D for the intercept, or 0 if there is none.
  double InterceptStep(MeanNorms norms) const;
  // `change` is that of the gradient, and is used up.
  AscentMetric::Arrival MoveWeights(std::span<double> change, MeanNorms norms);

  size_t outputs() const { return objective_.context().binding.shape.outputs; }

  const Objective& objective_;
  AscentMetric metric_;
  std::vector<double> point_;     // For the data as it is.
  std::vector<double> gradient_;  // That the slopes give, without the penalty.
  Slopes slopes_;
  std::vector<double> balance_;
  double curvature_ = 0;       // For the columns' squares, in which long rows count most.
  double mean_curvature_ = 0;  // For the means' product and the intercept.
  bool bold_ = true;
  AscentMetric::Lead lead_;
  std::vector<double> intercept_leads_;
  double value_ = 0;
  double slack_ = 0;          // That the rows met in the last step.
  std::vector<double> gaps_;  // The guess after each step.
  double optimism_ = 1;       // How far the last proof came out above its guess.
};

}  // namespace talweg
