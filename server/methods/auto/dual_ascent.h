#pragma once

#include <vector>

#include "server/methods/objective.h"

namespace talweg {

// Coordinate ascent on the dual, for wide data under an L2 penalty. In one round every shard moves
// the slopes of its rows one by one, and the server then moves the weights.
//
// It is ADMM between the shards, in a metric of the weights: the penalty, plus a typical curvature
// times the columns' squares and the outer product of their means. Without that product, each shard
// would hold back whatever shifts its mean score, and the shards could not trade such shifts.
class DualAscent {
 public:
  // Whether it is likely to beat Newton steps.
  static bool Suits(const Objective& objective);

  explicit DualAscent(const Objective& objective) : objective_(objective) {}

  // `point` has no weights yet, and `glance` is a rough evaluation of it.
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
            gaps_, optimism_);
  }

 private:
  // With the means m and the metric's diagonal D: m' D^-1 m, and m' (D + l2)^-1 m.
  struct MeanNorms {
    double plain = 0;
    double penalised = 0;

    MeanNorms operator+(const MeanNorms& other) const {
      return {plain + other.plain, penalised + other.penalised};
    }
  };
  struct PenaltyParts {
    double value = 0;
    double gap = 0;

    PenaltyParts operator+(const PenaltyParts& other) const {
      return {value + other.value, gap + other.gap};
    }
  };

  // Returns the norms over the columns alone.
  MeanNorms DescribeColumns(internal::Ascent& request) const;
  // 1 / D for the intercept, or 0 if there is none.
  double InterceptStep(MeanNorms norms) const;
  // `change` is that of the gradient, and is used up.
  PenaltyParts MoveWeights(std::span<double> change, MeanNorms norms);

  const Objective& objective_;
  std::vector<double> point_;     // For the data as it is.
  std::vector<double> gradient_;  // That the slopes give, without the penalty.
  Slopes slopes_;
  std::vector<double> balance_;
  double curvature_ = 0;       // For the columns' squares, in which long rows count most.
  double mean_curvature_ = 0;  // For the means' product and the intercept.
  double value_ = 0;
  double slack_ = 0;          // That the rows met in the last step.
  std::vector<double> gaps_;  // The guess after each step.
  double optimism_ = 1;       // How far the last proof came out above its guess.
};

}  // namespace talweg
