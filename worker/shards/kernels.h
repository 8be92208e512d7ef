#pragma once

#include <span>

#include "worker/storage/block.h"

namespace talweg {

// Products of a tile X with a matrix that has a row of Stride(outputs) numbers for each column of
// X. Scores and coefficients have `outputs` numbers for each row of X.
constexpr size_t Stride(size_t outputs) { return outputs == 1 ? 1 : (outputs + 7) / 8 * 8; }

// scores = X weights + intercepts
void Multiply(const Tile& tile, std::span<const double> weights, std::span<const double> intercepts,
              std::span<double> scores);
// sums += X' coefficients
void AddTransposed(const Tile& tile, std::span<const double> coefficients, std::span<double> sums);
// Likewise with the squares of X's entries.
void AddSquares(const Tile& tile, std::span<const double> coefficients, std::span<double> sums);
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
