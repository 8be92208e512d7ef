#pragma once

#include <span>
#include <vector>

#include "server/methods/auto/dense_block.h"
#include "server/methods/objective.h"

namespace talweg {

// An approximate Hessian H of the smooth part of F: dense blocks over the leading numbers of a
// point, and a diagonal over the rest, the tail. Solve also knows how the frame's factor ties the
// tail together and to the blocks, which on sparse data is the Hessian's largest eigenvalue by far.
class Metric {
 public:
  // An empty one, to load into.
  explicit Metric(const Objective& objective);
  // `at` answers `request`. `damping` adds that share of a typical curvature to the diagonal.
  static Metric Build(const Objective& objective, const internal::Curvature& request,
                      const Evaluation& at, double damping);

  // Sets x to the minimiser over X of  (x - w)' H (x - w) / (2 scale) + g.(x - w) + l1 |x|_1,
  // and returns the multiplier of X's budget. The free numbers of x become the face.
  double Minimise(std::span<const double> w, std::span<const double> g, double scale,
                  double multiplier_guess, std::span<double> x);

  // Replaces q by H^-1 q on the face, and by 0 off it. H includes the last multiplier's ridge.
  void Solve(std::span<double> q);

  // q.(H^-1 q), in less time than Solve takes.
  double InverseNorm(std::span<const double> q);

  size_t tail_begin() const { return blocks_.size() * blocks_[0].order(); }

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(blocks_, factors_, factors_fit_, diagonal_, inverse_);
  }

 private:
  // The factor t for one output, which then has a block of its own.
  struct Factor {
    std::vector<double> cross;  // The Hessian between t and the block's unknowns.
    double own = 0;             // That of t, less what the tail's diagonal already has.
    // On the face:
    std::vector<double> regression;  // block^-1 cross
    double rest = 0;                 // What the block leaves of `own`.
    double norm = 0;                 // loadings' diagonal^-1 loadings

    template <class Archive>
    void Serialize(Archive& archive) {
      archive(cross, own, regression, rest, norm);
    }
  };

  // Block b has every blocks_.size()-th number of a point, from b on.
  std::vector<double> Gather(size_t b, std::span<const double> point) const;
  void Scatter(size_t b, std::span<const double> part, std::span<double> point) const;
  double MinimiseBlock(size_t b, std::span<const double> w, std::span<const double> g, double scale,
                       double multiplier, std::span<double> x);
  // For each output, the sum over the tail of term(column, output, place in the point).
  template <class Term>
  std::vector<double> SumTail(Term term) const;
  void FitFactorsToFace();
  // For each output, loadings.(diagonal^-1 q) over the tail.
  std::vector<double> TailPulls(std::span<const double> q);
  // Turns block b's part of q into that of H^-1 q. Returns how much of the loadings the tail's part
  // of q has to lose before the diagonal divides it.
  double SolveBlock(size_t b, double tail_pull, std::span<double> part);

  const Binding* binding_;
  ThreadPool* pool_;
  std::span<const float> loadings_;
  std::vector<DenseBlock> blocks_;
  std::vector<Factor> factors_;
  bool factors_fit_ = false;
  // These have the shape of a point. The first is kept only for Minimise.
  std::vector<double> diagonal_;
  std::vector<float> inverse_;  // Of the diagonal plus the ridge on the face, else 0.
};

}  // namespace talweg
