#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "talweg/v1/job.pb.h"

namespace talweg {

// What follows from a loss's kind alone.
bool IsClassifier(v1::Loss::Kind kind);
// False if l has kinks.
bool IsSmooth(v1::Loss::Kind kind);
// Whether its curvature is 0 in places.
bool HasFlatParts(v1::Loss::Kind kind);

// The scores of a row. `classes` is 0 for regression.
constexpr size_t OutputsFor(size_t classes) { return classes > 2 ? classes : 1; }

// What Loss::Differentiate writes.
struct LossTerms {
  // One for each row.
  std::span<double> values;
  std::span<double> smoothed_values;
  // One for each score: the first and second derivative of the smoothed loss.
  std::span<double> slopes;
  std::span<double> curvatures;
};

// A loss l(y, z) applied to many rows at once. A row has one label and outputs() scores, and
// scores are stored row after row. For a classifier, a label is the position of its class.
// Every loss has the infimum 0 over z.
class Loss {
 public:
  virtual ~Loss() = default;
  virtual size_t outputs() const = 0;
  // True for softmax, whose second derivative in a row's scores is not diagonal.
  virtual bool couples_outputs() const = 0;

  // l(y, z) for each row.
  virtual void Values(std::span<const double> labels, std::span<const double> scores,
                      std::span<double> values) const = 0;
  // A subgradient of l in z, for each score.
  virtual void Slopes(std::span<const double> labels, std::span<const double> scores,
                      std::span<double> slopes) const = 0;
  // Kinks are rounded off as in the Moreau envelope, min over t of l(t) + (z - t)^2 / (2
  // smoothing). Smooth losses ignore `smoothing`; the others need it positive.
  virtual void Differentiate(std::span<const double> labels, std::span<const double> scores,
                             double smoothing, const LossTerms& terms) const = 0;
  // l*(y, a) = sup over z of a.z - l(y, z), for each row. `duals` are slopes times a factor in
  // [0, 1], which keeps it finite.
  virtual void Conjugates(std::span<const double> labels, std::span<const double> duals,
                          std::span<double> values) const = 0;
  // Moves a row's `duals` from a0 to about the a that maximises a.z - l*(a) - q |a - a0|^2 / 2, for
  // the row's positive stiffness q. `rates` gets the derivative of each in its own score.
  virtual void Ascend(std::span<const double> labels, std::span<const double> scores,
                      std::span<const double> stiffness, std::span<double> duals,
                      std::span<double> rates) const = 0;

  // Turns scores into means, in place: probabilities for the logistic loss (with two classes, of
  // the last), exp(z) for Poisson. Other losses leave them as they are.
  virtual void ToMeans(std::span<double> scores) const = 0;

  // A bound on the norm of a row's slopes where |z| and |z - y| are at most `reach`. May be
  // infinite.
  virtual double MaxSlope(double reach) const = 0;
};

// `loss` has its kind and parameter filled in. `classes` is 0 for regression.
std::unique_ptr<Loss> MakeLoss(const v1::Loss& loss, size_t classes);

}  // namespace talweg
