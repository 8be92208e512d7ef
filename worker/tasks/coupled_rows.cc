#include "worker/tasks/coupled_rows.h"

#include <algorithm>

#include "common/base/vectorised.h"
#include "common/math/symmetric.h"

namespace talweg {

CoupledRows::CoupledRows(size_t columns, size_t classes)
    : columns_(columns),
      classes_(classes),
      of_row_(Place(0, classes)),
      sums_(Numbers(columns, classes)) {}

void CoupledRows::Add(std::span<const TermEntry> row, std::span<const double> slopes, size_t label,
                      double weight) {
  const auto p = [&](size_t k) { return slopes[k] + (k == label ? 1 : 0); };
  for (size_t k = 0; k < classes_; ++k) {
    for (size_t c = 0; c < k; ++c) of_row_[Place(c, k)] = -weight * p(c) * p(k);
    of_row_[Place(k, k)] = weight * p(k) * (k == label ? -slopes[k] : 1 - slopes[k]);
  }
  Vectorised([row, terms = std::span<const double>(of_row_), all_sums = sums_.data()] {
    for (size_t b = 0; b < row.size(); ++b) {
      for (const TermEntry& a : row.first(b + 1)) {
        const auto [low, high] = std::minmax(a.index, row[b].index);
        double* __restrict sums = all_sums + Place(low, high) * terms.size();
        const double product = a.value * row[b].value;
        for (size_t t = 0; t < terms.size(); ++t) sums[t] += product * terms[t];
      }
    }
  });
}

void CoupledRows::AddTo(std::span<double> matrix) const {
  const size_t stride = PaddedOrder(columns_ * classes_);
  for (size_t low = 0; low < columns_; ++low) {
    for (size_t high = low; high < columns_; ++high) {
      const double* sums = &sums_[Place(low, high) * of_row_.size()];
      double* cells = &matrix[(low * stride + high) * classes_];
      for (size_t k = 0; k < classes_; ++k) {
        for (size_t c = 0; c < classes_; ++c) {
          cells[k * stride + c] += sums[Place(std::min(c, k), std::max(c, k))];
        }
      }
    }
  }
}

}  // namespace talweg
