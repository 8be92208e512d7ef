#pragma once

#include <span>
#include <vector>

#include "common/math/regularizer.h"
#include "common/math/symmetric.h"

namespace talweg {

template <class Archive>
void Serialize(Archive& archive, Interval& interval) {
  archive(interval.lower, interval.upper);
}

// A positive definite block H of the Hessian, with the ranges of its unknowns.
// Solves are confined to a face: the unknowns that are free.
class DenseBlock {
 public:
  DenseBlock() = default;
  // `matrix` is laid out as symmetric.h says, with both triangles filled in.
  DenseBlock(std::vector<double> matrix, std::vector<Interval> ranges);

  size_t order() const { return ranges_.size(); }
  std::span<const double> Row(size_t i) const {
    return std::span(matrix_).subspan(i * PaddedOrder(order()), order());
  }

  // Moves x, which lies in the ranges, to the minimiser of
  //   (x - w)' H (x - w) / 2 + g.(x - w) + prices(x),
  // and makes its free unknowns the face. At first the face is all that has a range to move in.
  void Minimise(std::span<const double> w, std::span<const double> g,
                std::span<const Prices> prices, std::span<double> x);

  // Replaces q by (H + ridge)^-1 q on the face, and by 0 off it.
  void Solve(std::span<double> q);

  // A fresh factor follows from the rest, and is worked out again.
  template <class Archive>
  void Serialize(Archive& archive) {
    archive(matrix_, ranges_, face_, ridges_, factor_unknowns_);
    if (factor_unknowns_.size() > face_.size()) {
      archive(factor_);
    } else if (Archive::is_loading::value && !factor_unknowns_.empty()) {
      Factorise();
    }
  }

 private:
  class Search;

  void SetFace(std::vector<uint32_t> face, std::vector<double> ridges);
  void Factorise();

  std::vector<double> matrix_;
  std::vector<Interval> ranges_;

  std::vector<uint32_t> face_;
  std::vector<double> ridges_;  // For the face.
  // The face, and any that the factor has dropped. Empty if there is no factor.
  std::vector<uint32_t> factor_unknowns_;
  Cholesky factor_;
};

}  // namespace talweg
