#pragma once

#include <span>

#include "common/link/ascent_column.h"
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

// The sums over a row's entries x of  x weight,  x^2 step  and  x factor.
struct RowProbe {
  float score;
  float reach;
  float factor;
};
// These two take tiles of one row each.
void ProbeRows(std::span<const Tile> rows, std::span<const AscentColumn> columns,
               std::span<RowProbe> probes);
// weight -= step x change. Meanwhile the rows beyond those with a change are fetched.
void StepAlongRows(std::span<const Tile> rows, std::span<const double> changes,
                   std::span<AscentColumn> columns);

struct ListTotals {
  double sum = 0;
  double magnitudes = 0;
  double squares = 0;
};
ListTotals Totals(std::span<const double> list);

// The SIMD instructions that they run with on this processor, such as "AVX2".
const char* KernelInstructionSet();

}  // namespace talweg
