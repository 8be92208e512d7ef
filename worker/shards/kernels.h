#pragma once

#include <span>

#include "worker/storage/block.h"

namespace talweg {

// The longest vector, which is also a cache line.
inline constexpr size_t kVectorNumbers = 8;
constexpr size_t InWholeVectors(size_t numbers) {
  return (numbers + kVectorNumbers - 1) / kVectorNumbers * kVectorNumbers;
}

// A number for each column of the data and each output. With several outputs, kernels go through a
// column in whole vectors, which need memory past its outputs. Finite entries change nothing there.
template <class Number>
struct ByColumn {
  std::span<Number> numbers;
  size_t stride = 1;  // From one column to the next.
};

// Products with a tile X. Scores and coefficients have a number for each row of X and each output.

// scores = X weights + intercepts
void Multiply(const Tile& tile, ByColumn<const double> weights, std::span<const double> intercepts,
              std::span<double> scores);
// sums += X' coefficients
void AddTransposed(const Tile& tile, std::span<const double> coefficients, ByColumn<double> sums);
// Likewise with the squares of X's entries.
void AddSquares(const Tile& tile, std::span<const double> coefficients, ByColumn<double> sums);
// Both of these for one output, with the two sums of a column side by side.
void AddMoments(const Tile& tile, std::span<const double> coefficients, std::span<double> pairs);

struct ListTotals {
  double sum = 0;
  double magnitudes = 0;
  double squares = 0;
  double other_sum = 0;
};
// Of `list`, and in the same pass the sum of an `other` list of its length.
ListTotals Totals(std::span<const double> list, std::span<const double> other);
inline ListTotals Totals(std::span<const double> list) { return Totals(list, list); }

// The SIMD instructions that they run with on this processor, such as "AVX2".
const char* KernelInstructionSet();

}  // namespace talweg
