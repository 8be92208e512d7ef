#pragma once

#include <span>
#include <vector>

#include "common/base/chunks.h"
#include "server/methods/method.h"

namespace talweg {

// Where the columns lie. With an intercept, a method may work on x - shifts and an intercept that
// makes up for it, so that a column far from 0 does not look like a second intercept.
struct Frame {
  std::vector<double> shifts;  // Of the leading columns.
  // The mean of (x - shift)^2 for each column, or empty if unknown. It is 0 for a constant column.
  std::vector<double> spreads;
  // Rounding in the gradient could keep the certificate from passing.
  bool needs_tolerance = false;
  std::vector<float> means;  // Of x itself, or 0 beyond float32.

  // Adds sign times shifts.weights of the point `from` to the intercepts of `to`.
  void MoveIntercepts(double sign, size_t outputs, std::span<const double> from,
                      std::span<double> to) const {
    for (size_t k = 0; k < outputs; ++k) {
      to[k] += sign * SumOver({0, shifts.size()},
                              [&](size_t j) { return shifts[j] * from[(j + 1) * outputs + k]; });
    }
  }
  double shift(size_t column) const { return column < shifts.size() ? shifts[column] : 0; }
  // The mean of x^2.
  double Square(size_t column) const { return spreads[column] + shift(column) * shift(column); }
  // At most 1. It stands in for that of a constant column.
  double LeastSpread() const;

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(shifts, spreads, needs_tolerance, means);
  }
};

// The means of x - shift and of its square, for each column.
struct Moments {
  std::vector<double> means;
  std::vector<double> squares;
};
absl::StatusOr<Moments> Survey(const MethodContext& context, std::span<const double> shifts);

// Measures the columns in one round, or two if some lie very far from 0. Only the first
// `shiftable` columns may be shifted. Sparse ones are not if a dense block `fills_in` their zeros.
absl::StatusOr<Frame> SurveyFrame(const MethodContext& context, size_t shiftable, bool fills_in);

// Refuses a column whose squares underflow, if nothing holds its weight back. It would pass for
// empty, and a model without it for the optimum.
absl::Status CheckTinyColumns(const MethodContext& context, const Frame& frame);

}  // namespace talweg
