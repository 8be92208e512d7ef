#pragma once

#include <span>
#include <vector>

#include "common/math/symmetric.h"
#include "server/methods/auto/dense_block.h"

namespace talweg {

// What the measured directions of the tail add to one output's metric. With D for the tail's
// diagonal and f for a group's factor, the tail acts on the dense block only through the numbers
// (D f).x. So the block can be eliminated, which leaves D plus a matrix of low rank.
class FactorBlock {
 public:
  // Stands in for the rows that break a field's rule, which the sample may have missed.
  static constexpr double kFieldDamping = 0.003;

  struct Group {
    // Of the Hessian: f against the block's unknowns, and the loss's part of f against each f.
    std::vector<double> cross, own;
    double loss = 0;      // The loss's part of f' D f.
    double diagonal = 0;  // f' D f

    template <class Archive>
    void Serialize(Archive& archive) {
      archive(cross, own, loss, diagonal);
    }
  };

  explicit FactorBlock(std::vector<Group> groups = {});

  // Call it whenever the face has changed. `norms` has (D f)' D^-1 (D f) on it for each group.
  void Fit(DenseBlock& block, std::span<const double> norms);

  // Turns the block's part of q into that of H^-1 q. `pulls` has (D f)' D^-1 q for each group, and
  // becomes how much of D f the tail's part of q has to lose before D divides it.
  void Solve(DenseBlock& block, std::span<double> part, std::span<double> pulls) const;

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(groups_, scales_);
  }

 private:
  std::vector<Group> groups_;  // Scaled so that f' D f is 1.
  std::vector<double> scales_;

  // On the face:
  std::vector<std::vector<double>> regressions_;  // block^-1 cross
  std::vector<double> norms_;
  std::vector<std::vector<double>> rest_;  // What the block and D leave of `own`.
  Cholesky system_;                        // Of rest + 1 / norms.
};

}  // namespace talweg
