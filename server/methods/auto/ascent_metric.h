#pragma once

#include <span>
#include <vector>

#include "server/methods/objective.h"

namespace talweg {

// The loops of DualAscent over the columns. Its metric's diagonal D is the penalty plus a curvature
// times the columns' squares, and m is their means. All outputs share it.
class AscentMetric {
 public:
  explicit AscentMetric(const Objective& objective);

  using ByOutput = ListSum;

  // The sums over the columns of their loads, square / l2, and of the squares of those.
  struct Loads {
    double sum = 0;
    double squares = 0;

    Loads operator+(const Loads& other) const { return {sum + other.sum, squares + other.squares}; }
  };
  const Loads& loads() const { return loads_; }

  struct MeanNorms {
    double plain = 0;      // m' D^-1 m
    double penalised = 0;  // m' (D + l2)^-1 m

    MeanNorms operator+(const MeanNorms& other) const {
      return {plain + other.plain, penalised + other.penalised};
    }
  };
  // The share of a column's other rows that each row expects to push as it does. Set it before
  // Describe.
  void SetAgreement(double agreement);

  // The rows get weights that lead the last step by a share of D^-1 (F's gradient - held m), with
  // the D of that step.
  struct Lead {
    double share = 0;
    double curvature = 0;
    std::vector<double> held;  // For each output.
  };
  // Moves the weights by their lead, and writes Ascent.columns. `gradient` is the loss's.
  MeanNorms Describe(double curvature, const Lead& lead, std::span<const double> gradient,
                     std::span<double> weights, std::span<float> columns) const;

  // Adds `pull`, a change of the loss's gradient, to `gradient`. Replaces it by the gradient of F
  // after a second such change, and returns m' (D + l2)^-1 of that.
  ByOutput Extrapolate(double curvature, std::span<const double> weights,
                       std::span<double> gradient, std::span<double> pull) const;

  struct Arrival {
    double penalty = 0;
    double gap = 0;        // The penalty's part.
    ByOutput mean_move;    // m' D^-1 of F's gradient
    double mean_norm = 0;  // m' D^-1 m

    Arrival operator+(const Arrival& other) const {
      return {penalty + other.penalty, gap + other.gap, mean_move + other.mean_move,
              mean_norm + other.mean_norm};
    }
  };
  // weights -= (D + l2)^-1 (pull - held m)
  Arrival Move(double curvature, std::span<const double> held, std::span<const double> gradient,
               std::span<const double> pull, std::span<double> weights) const;

  // What the loops read, for each weight. The lists have room for a last vector that runs over.
  struct Columns {
    size_t outputs;
    double l2;
    std::vector<double> l2s;  // Empty if all are `l2`.
    std::vector<float> squares;
    std::vector<float> means;
    std::vector<float> root_sharers;
  };

 private:
  const MethodContext& context_;
  double agreement_ = 0;
  Columns columns_;
  Loads loads_;
};

}  // namespace talweg
