#pragma once

#include <span>

#include "worker/storage/block.h"

// The kernels of dual ascent, which takes single rows in no order.
namespace talweg {

struct RowPlace {
  const Block* block;
  uint32_t start;
  uint32_t size;
};

// The sums over a row's entries x of  x^2 step  and  x factor.
struct RowProbe {
  float reach;
  float factor;
};

// A copy of Ascent.columns, whose weights move. It lies where the moves will be written.
class MovingColumns {
 public:
  // So many numbers past its end the copy may reach.
  static constexpr size_t kRoom = 16;

  // `moves` has a number for each weight, and room after them.
  MovingColumns(std::span<const float> given, size_t outputs, std::span<double> moves);

  // Also adds x weight to the rows' scores. The rows beyond those with a probe are fetched.
  void Probe(std::span<const RowPlace> rows, std::span<RowProbe> probes,
             std::span<double> scores) const;
  // weight -= step x change, with a change for each row and output.
  void Step(std::span<const RowPlace> rows, std::span<const double> changes);
  // Writes the sums of x change.
  void WriteMoves() &&;

  struct Copy {
    float* numbers;
    size_t bytes;
    size_t outputs;
    size_t stride;  // From one column to the next.
  };

 private:
  std::span<const float> given_;
  std::span<double> moves_;
  Copy copy_;
};

}  // namespace talweg
