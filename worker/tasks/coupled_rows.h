#pragma once

#include <span>
#include <vector>

#include "worker/tasks/curvature_terms.h"

namespace talweg {

// Sums softmax's Hessian over sparse rows u. That of a row is u u' times diag(p) - p p', so each
// pair of its entries adds to one small symmetric matrix, which is kept in one piece.
class CoupledRows {
 public:
  CoupledRows(size_t columns, size_t classes);

  // How many it holds.
  static size_t Numbers(size_t columns, size_t classes) {
    return Place(0, columns) * Place(0, classes);
  }

  // `slopes` are the loss's: p, less 1 for the class `label`.
  void Add(std::span<const TermEntry> row, std::span<const double> slopes, size_t label,
           double weight);
  // The matrix is ordered like a point, and laid out as common/math/symmetric.h says.
  void AddTo(std::span<double> matrix) const;

 private:
  // Of an element of an upper triangle.
  static size_t Place(size_t row, size_t column) { return column * (column + 1) / 2 + row; }

  size_t columns_;
  size_t classes_;
  std::vector<double> of_row_;  // diag(p) - p p'
  std::vector<double> sums_;    // One such for each pair of columns.
};

}  // namespace talweg
