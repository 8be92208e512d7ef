#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace talweg {

// Dense symmetric algebra with SIMD chosen at run time. Eigen chooses at compile time, and Debian
// 12's OpenBLAS does not recognise current processors.
//
// A symmetric matrix of order n is stored by rows of PaddedOrder(n) numbers, and has as many rows.
// Only its upper triangle has meaning.
constexpr size_t PaddedOrder(size_t order) { return (order + 23) / 24 * 24; }
constexpr size_t MatrixSize(size_t order) { return PaddedOrder(order) * PaddedOrder(order); }

// matrix += sum of r r' over `rows`, each of which has PaddedOrder(order) numbers. If `rough`,
// this sum is taken in float32, at twice the speed.
void AddOuterProducts(std::span<const double> rows, size_t order, std::span<double> matrix,
                      bool rough = false);

// The factor U of a positive semidefinite matrix U'U.
class Cholesky {
 public:
  Cholesky() = default;
  // A pivot that cancels down to rounding is raised, so the diagonal need only be positive.
  Cholesky(std::vector<double> matrix, size_t order);

  // Replaces b by the solution of U'U x = b.
  void Solve(std::span<double> b) const;

  // Makes this the factor of the matrix with the identity's row and column at `place`. That takes
  // about as long as two solves.
  void Drop(size_t place);

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(factor_, order_);
  }

 private:
  std::vector<double> factor_;
  size_t order_ = 0;
};

}  // namespace talweg
