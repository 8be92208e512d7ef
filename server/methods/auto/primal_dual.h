#pragma once

#include <optional>
#include <span>
#include <vector>

#include "server/methods/objective.h"

namespace talweg {

// Primal-dual hybrid gradient steps, for a loss with kinks where Newton steps find too little
// curvature. One step is a sweep, which moves the slopes, and a proximal step of the weights.
//
// The steps are reflected, drawn back to an origin as in Halpern's iteration, and restarted: see Lu
// and Yang, "Restarted Halpern PDHG for linear programming" (2024).
class PrimalDual {
 public:
  explicit PrimalDual(const Objective& objective);

  // `at` is an evaluation of `point`, with the slopes of all rows.
  void Start(const SharedPoint& point, const Evaluation& at);

  // Takes one round. Now and then it also returns a point of X with its evaluation, which may take
  // another: the iterates themselves leave X.
  struct Candidate {
    SharedPoint point;
    Evaluation at;
  };
  absl::StatusOr<std::optional<Candidate>> Step();

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(origin_, current_, width_, first_width_, lean_, coupling_, seen_coupling_,
            first_residual_, last_residual_, steps_, run_, unseen_);
  }

 private:
  struct Iterate {
    SharedPoint point;
    Slopes slopes;
    std::vector<double> gradient;  // That these slopes give.

    template <class Archive>
    void Serialize(Archive& archive) {
      archive(point, slopes, gradient);
    }
  };

  // The squared lengths of a step's two parts, and what ties them.
  struct Motion {
    double weights = 0;   // In the metric.
    double gradient = 0;  // In its inverse, over the weights that are not held.
    double product = 0;

    Motion operator+(const Motion& other) const {
      return {weights + other.weights, gradient + other.gradient, product + other.product};
    }
  };

  absl::StatusOr<Evaluation> Sweep(std::span<const double> point, Slopes anchors) const;
  // The proximal step from the current point, given the gradient of the next slopes.
  Motion MoveWeights(std::span<const double> gradient, std::span<double> point) const;
  void NoteGap(const Candidate& candidate);
  void Restart(Iterate from);
  void Rebalance(const Iterate& next);
  void Reflect(const Iterate& next);

  const Objective& objective_;
  std::vector<double> metric_;  // The spread of each number's column.

  Iterate origin_;
  Iterate current_;
  // The slopes' step is 1 / width_, and that of the weights width_ / (coupling_ metric_).
  double width_ = 0;
  double first_width_ = 0;
  double lean_ = 0;  // The recent log of the gap's part from the penalties over that from the rows.
  // An estimate of the scaled columns' squared norm, over the rows and weights that move.
  double coupling_ = 1;
  double seen_coupling_ = 0;
  double first_residual_ = 0;
  double last_residual_ = 0;
  uint64_t steps_ = 0;
  uint64_t run_ = 0;     // Steps since the restart.
  uint64_t unseen_ = 0;  // Steps since the last candidate.
};

}  // namespace talweg
