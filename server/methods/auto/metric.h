#pragma once

#include <span>
#include <vector>

#include "server/methods/auto/dense_block.h"
#include "server/methods/objective.h"

namespace talweg {

// An approximate Hessian H of the smooth part of F: dense blocks over the leading numbers of a
// point, and a diagonal over the rest.
class Metric {
 public:
  // `at` answers `request`. `damping` adds that share of a typical curvature to the diagonal.
  static absl::StatusOr<Metric> Build(const Objective& objective,
                                      const internal::Curvature& request, const Evaluation& at,
                                      double damping);

  // Sets x to the minimiser over X of  (x - w)' H (x - w) / (2 scale) + g.(x - w) + l1 |x|_1,
  // and returns the multiplier of X's budget. The free numbers of x become the face.
  double Minimise(std::span<const double> w, std::span<const double> g, double scale,
                  double multiplier_guess, std::span<double> x);

  // Replaces q, which is 0 off the face, by H^-1 q on it. H includes the last multiplier's ridge.
  void Solve(std::span<double> q);

  // Where the diagonal starts.
  size_t blocks_end() const { return blocks_.size() * blocks_[0].order(); }

 private:
  explicit Metric(const MethodContext& context)
      : binding_(&context.binding), pool_(&context.pool) {}

  // Block b has every blocks_.size()-th number of a point, from b on.
  std::vector<double> Gather(size_t b, std::span<const double> point) const;
  void Scatter(size_t b, std::span<const double> part, std::span<double> point) const;
  double MinimiseBlock(size_t b, std::span<const double> w, std::span<const double> g, double scale,
                       const Prices& prices, std::span<double> x);

  const Binding* binding_;
  ThreadPool* pool_;
  std::vector<DenseBlock> blocks_;
  std::vector<double> diagonal_;  // Has the shape of a point.
  double ridge_ = 0;
};

}  // namespace talweg
