#pragma once

#include <span>
#include <vector>

#include "server/methods/auto/dense_block.h"
#include "server/methods/auto/factor_block.h"
#include "server/methods/auto/sketch.h"
#include "server/methods/objective.h"

namespace talweg {

class DiagonalParts;

// An approximate Hessian H of the smooth part of F: dense blocks over the leading numbers of a
// point, and a diagonal over the rest, the tail. Solve also knows the directions of the tail
// that were measured with the blocks: see tail_factors.h. If there is a sketch, all that only
// helps it to solve for its columns.
class Metric {
 public:
  // An empty one, to load into.
  explicit Metric(const Objective& objective);
  // `at` answers `request`, and loses its sketches. `damping` adds that share of a typical
  // curvature to the diagonal.
  static Metric Build(const Objective& objective, const internal::Curvature& request,
                      Evaluation& at, double damping);

  // Sets x to the minimiser over X of  (x - w)' H (x - w) / (2 scale) + g.(x - w) + l1 |x|_1,
  // and returns the multiplier of X's budget. The free numbers of x become the face.
  double Minimise(std::span<const double> w, std::span<const double> g, double scale,
                  double multiplier_guess, std::span<double> x);

  // Replaces q by H^-1 q on the face, and by 0 off it. H includes the last multiplier's ridge.
  void Solve(std::span<double> q);

  // Softmax is blind to a shift of all classes, which a block for each class cannot know. Under
  // an L2 penalty alone the optimum has no such shift, so this takes it out of a step's columns.
  void CentreClasses(std::span<double> q) const;

  // The rows and columns of H at some ascending places, laid out as symmetric.h says.
  std::vector<double> Among(std::span<const uint32_t> places) const;

  // q.(H^-1 q), in less time than Solve takes.
  double InverseNorm(std::span<const double> q);

  size_t tail_begin() const { return blocks_.size() * blocks_[0].order(); }

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(blocks_, factor_blocks_, factor_, groups_, diagonal_, inverse_, norms_, sketch_,
            far_norms_);
  }

 private:
  // Block b has every blocks_.size()-th number of a point, from b on.
  std::vector<double> Gather(size_t b, std::span<const double> point, size_t size) const;
  std::vector<double> Gather(size_t b, std::span<const double> point) const {
    return Gather(b, point, blocks_[b].order());
  }
  void Scatter(size_t b, std::span<const double> part, std::span<double> point) const;
  double MinimiseBlock(size_t b, std::span<const double> w, std::span<const double> g, double scale,
                       double multiplier, std::span<double> x);
  size_t group_count() const { return norms_.size() / binding_->shape.outputs; }
  Chunk tail_columns() const {
    return {tail_begin() / binding_->shape.outputs - 1, binding_->shape.features};
  }
  bool has_sketch() const { return sketch_.width() > 0; }
  // The head is the numbers of the sketch, or else of the blocks. It meets the far columns, which
  // come after it, only through their groups.
  size_t head_size() const { return has_sketch() ? sketch_.width() - group_count() : tail_begin(); }
  Chunk far_columns() const {
    return {head_size() / binding_->shape.outputs - 1, binding_->shape.features};
  }
  void AddSketch(const Objective& objective, const internal::Curvature& request,
                 const DiagonalParts& parts, Evaluation& at);
  // For each group and within it each output, the sum over some columns of the tail of
  // term(column, place in the result, place in the point).
  template <class Term>
  std::vector<double> SumTail(Chunk columns, Term term) const;
  // Calls use(share), where share(column, place in the point) is that number of D^-1 (D f).
  template <class Use>
  auto WithShares(Use use) const;
  void FitFactorsToFace();
  // The `pulls` of FactorBlock::Solve for all outputs, from some columns of the tail.
  std::vector<double> TailPulls(Chunk columns, std::span<const double> q);
  // Solves for those columns, once the blocks have said what they lose.
  void SolveTail(Chunk columns, std::span<const double> lost, std::span<double> q) const;
  // These three work as FactorBlock::Solve does. `most_steps` is for a sketch.
  void SolveHead(std::span<double> head, std::span<double> pulls, int most_steps);
  void SolveSketch(std::span<double> part, std::span<double> far_pulls, int most_steps);
  void SolveBlock(size_t b, std::span<double> part, std::span<double> pulls);

  const Binding* binding_;
  ThreadPool* pool_;
  std::vector<DenseBlock> blocks_;
  std::vector<FactorBlock> factor_blocks_;  // One for each block, or none.
  bool factors_fit_ = false;
  std::vector<float> factor_;  // These two as in the request.
  std::vector<uint8_t> groups_;
  // These have the shape of a point. The first is kept only if there are faces.
  std::vector<double> diagonal_;
  std::vector<float> inverse_;  // Of the diagonal plus the ridge on the face, else 0.
  std::vector<double> norms_;   // Those of FactorBlock::Fit for all outputs.

  Sketch sketch_;
  std::vector<double> far_norms_;  // With a sketch, the far columns' part of `norms_`.
};

}  // namespace talweg
