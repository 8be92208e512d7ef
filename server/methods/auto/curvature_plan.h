#pragma once

#include "server/methods/objective.h"

namespace talweg {

// The sketch that a job can afford, if it has any use for one.
struct SketchPlan {
  // What the server may have to hold: the sketch in use, and the next.
  static uint64_t MostBytes(const DataSet& data, PointShape shape);

  double terms = 0;
  internal::SketchRequest request;  // Without its rate.
};

// How much of the Hessian is worth having: a dense block over the most frequent features, from a
// sample of the rows, and the diagonal over the rest. It weighs estimated costs against a sweep's.
class CurvaturePlan {
 public:
  explicit CurvaturePlan(const MethodContext& context);

  // The block's leading columns.
  size_t columns() const { return columns_; }
  // What measuring the curvature adds to a sweep of all rows, in sweeps.
  double cost() const { return fixed_cost_ + term_cost_ * terms_; }
  // True if the block is the whole Hessian, given enough terms.
  bool is_complete() const { return complete_; }
  bool has_sketch() const { return sketches_; }
  // Adds a sketch from now on, and returns whether that is news.
  bool AddSketch();
  // Measures more closely from now on.
  void Enlarge();

  // `total` is the expected Sum.curvature of the sweep, which visits one row in `stride`.
  internal::Curvature Request(const Frame& frame, double total, uint32_t stride,
                              uint64_t seed) const;
  // The share of the diagonal that stands in for the rare rows which the sample has missed.
  double Damping(const internal::Sum& answer) const;
  // True if the answer is the whole Hessian, with little noise.
  bool IsAccurate(const internal::Sum& answer) const;

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(needs_diagonal_, terms_, fixed_cost_, sketches_);
  }

 private:
  size_t columns_;
  bool coupled_;
  bool complete_;
  bool needs_diagonal_;
  double unknowns_;  // In all blocks.
  double all_terms_;
  double fewest_terms_;
  double terms_;
  double fixed_cost_;
  double term_cost_;
  SketchPlan sketch_;
  bool sketches_ = false;
};

}  // namespace talweg
