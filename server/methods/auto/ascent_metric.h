#pragma once

#include <span>
#include <vector>

#include "server/methods/objective.h"

namespace talweg {

// The loops of DualAscent over the columns. Its metric's diagonal D is the penalty plus a curvature
// times the columns' squares, and m is their means.
class AscentMetric {
 public:
  explicit AscentMetric(const Objective& objective);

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
  // Writes Ascent.columns.
  MeanNorms Describe(double curvature, std::span<const double> weights,
                     std::span<float> columns) const;

  // Adds `pull`, a change of the loss's gradient, to `gradient`. Replaces it by the gradient of F
  // after a second such change, and returns m' (D + l2)^-1 of that.
  double Extrapolate(double curvature, std::span<const double> weights, std::span<double> gradient,
                     std::span<double> pull) const;

  struct PenaltyParts {
    double value = 0;
    double gap = 0;

    PenaltyParts operator+(const PenaltyParts& other) const {
      return {value + other.value, gap + other.gap};
    }
  };
  // weights -= (D + l2)^-1 (pull - held m)
  PenaltyParts Move(double curvature, double held, std::span<const double> gradient,
                    std::span<const double> pull, std::span<double> weights) const;

  // What the loops read. The lists have room for a last vector that runs over.
  struct Columns {
    double l2;
    std::vector<double> l2s;  // Empty if all are `l2`.
    std::vector<float> squares;
    std::vector<float> means;
    std::vector<float> root_sharers;
  };

 private:
  ThreadPool& pool_;
  Columns columns_;
  Loads loads_;
};

}  // namespace talweg
