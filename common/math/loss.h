#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "talweg/v1/job.pb.h"

namespace talweg {

// What follows from a loss's kind alone.
bool IsClassifier(v1::Loss::Kind kind);

// A loss l(y, z) applied to many rows at once. A row has one label and outputs() scores, and
// scores are stored row after row. For a classifier, a label is the position of its class.
class Loss {
 public:
  virtual ~Loss() = default;
  virtual size_t outputs() const = 0;
  // l(y, z) for each row.
  virtual void Values(std::span<const double> labels, std::span<const double> scores,
                      std::span<double> values) const = 0;
  // Turns scores into means, in place: probabilities for the logistic loss (with two classes, of
  // the last), exp(z) for Poisson. Other losses leave them as they are.
  virtual void ToMeans(std::span<double> scores) const = 0;
};

// `loss` has its kind and parameter filled in. `classes` is 0 for regression.
std::unique_ptr<Loss> MakeLoss(const v1::Loss& loss, size_t classes);

}  // namespace talweg
