// The mathematics once more, as plainly as it can be written and sharing no code with talweg.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "talweg/v1/job.pb.h"

namespace talweg::reference {

using Vector = std::vector<double>;

// Reads Protocol Buffers' text format, and throws on an error.
v1::Problem ProblemFrom(const std::string& text);
v1::Method MethodFrom(const std::string& text);

// As text for ProblemFrom: every loss, and every kind of set over the features x0, x1, x2, ...
std::vector<std::string> AllLosses();
std::vector<std::string> AllSets();

bool HasClasses(const v1::Loss& loss);
bool HasKinks(const v1::Loss& loss);
// A classifier's label is the position of its class. With `smoothing`, a kink is a parabola.
double LossValue(const v1::Loss& loss, double label, std::span<const double> scores,
                 double smoothing = 0);
Vector LossSlopes(const v1::Loss& loss, double label, std::span<const double> scores,
                  double smoothing = 0);

// The penalties and the set. Weight i belongs to feature i / outputs.
struct Space {
  Space(const v1::Problem& problem, size_t features, size_t outputs);

  double Penalty(std::span<const double> w) const;
  // Exactly, except that the simplex's sum may be off by rounding.
  bool Contains(std::span<const double> w) const;
  // The x in the set with the least sum of metric (x - w)^2 / 2 + step l1 |x|. No metric is all 1.
  Vector Prox(std::span<const double> w, double step, std::span<const double> metric = {}) const;

  v1::Problem problem;
  size_t outputs;
  Vector lower;
  Vector upper;
};

// The iterates of a classical method. A point holds the intercepts, then the weights.
struct Iterates {
  Iterates(v1::Method method, Space space);

  // `gradient` is that of the loss alone.
  void Step(Vector gradient);
  Vector Average() const;

  v1::Method method;
  Space space;
  int steps = 0;
  Vector last;
  Vector sum;
  Vector first_moment;
  Vector second_moment;
};

// The greatest difference between two entries, relative to the greatest entry. Infinite if the
// lengths differ or an entry is not a number.
double Difference(std::span<const double> a, std::span<const double> b);

}  // namespace talweg::reference
