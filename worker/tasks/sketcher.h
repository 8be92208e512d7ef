#pragma once

#include <span>
#include <vector>

#include "worker/tasks/curvature_terms.h"

namespace talweg {

// Draws the rows that a Curvature message asks for as a sketch.
class Sketcher {
 public:
  Sketcher(const internal::Curvature& request, size_t most_entries, Random random,
           internal::SketchRows& sketch);

  // `curvatures` include the rows' weights.
  void Add(const Tile& tile, std::span<const double> curvatures);
  void Finish();

 private:
  // Zeros fill the row up to `size`.
  void Append(std::span<const TermEntry> entries, size_t size, double weight);

  size_t most_entries_;
  TermDraws draws_;
  TermReader reader_;
  internal::SketchRows& sketch_;
  std::vector<double> floored_;
  double all_weight_ = 0;
  double kept_weight_ = 0;  // Of those drawn rows that found room.
};

}  // namespace talweg
