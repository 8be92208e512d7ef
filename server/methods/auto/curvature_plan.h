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

  // The block's leading columns. Only those that it has at first may be shifted.
  size_t columns() const { return columns_; }
  // What measuring the curvature adds to a sweep of all rows, in sweeps.
  double cost() const;
  // True if the block is the whole Hessian, given enough terms.
  bool is_complete() const { return complete_; }
  bool has_sketch() const { return wants_sketch_ && sketch_.terms > 0; }
  // Adds a sketch from now on, if the job can have one. Returns whether that is news.
  bool WantSketch(const MethodContext& context);
  // Measures more closely from now on.
  void Enlarge();
  // Lets a measurement that lacks part of the Hessian cost so many sweeps from now on. Returns
  // whether that buys anything.
  bool Widen(const MethodContext& context, double sweeps);

  // `total` is the expected Sum.curvature of the sweep, which visits one row in `stride`.
  internal::Curvature Request(const Frame& frame, double total, uint32_t stride,
                              uint64_t seed) const;
  // The share of the diagonal that stands in for the rare rows which the sample has missed.
  double Damping(const internal::Sum& answer) const;
  // True if the answer is the whole Hessian, with little noise.
  bool IsAccurate(const internal::Sum& answer) const;

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(columns_, coupled_, complete_, needs_diagonal_, unknowns_, all_terms_, fewest_terms_,
            terms_, fixed_cost_, term_cost_, sketch_.terms, sketch_.request, wants_sketch_);
  }

 private:
  // Works out the rest from `columns_` and `coupled_`. The terms may fill up a cost of `sweeps`.
  void Settle(const MethodContext& context, double sweeps);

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
  bool wants_sketch_ = false;
};

}  // namespace talweg
