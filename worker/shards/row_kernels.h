#pragma once

#include <span>

#include "common/link/ascent_column.h"
#include "worker/storage/block.h"

// The kernels of dual ascent, which takes single rows in no order.
namespace talweg {

struct RowPlace {
  const Block* block;
  uint32_t start;
  uint32_t size;
};

// The sums over a row's entries x of  x weight,  x^2 step  and  x factor.
struct RowProbe {
  float score;
  float reach;
  float factor;
};
// Meanwhile the rows beyond those with a probe are fetched.
void ProbeRows(std::span<const RowPlace> rows, std::span<const AscentColumn> columns,
               std::span<RowProbe> probes);

// weight -= step x change
void StepAlongRows(std::span<const RowPlace> rows, std::span<const double> changes,
                   std::span<AscentColumn> columns);

}  // namespace talweg
