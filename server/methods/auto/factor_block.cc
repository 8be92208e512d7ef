#include "server/methods/auto/factor_block.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/base/chunks.h"

namespace talweg {

FactorBlock::FactorBlock(std::vector<Group> groups) : groups_(std::move(groups)) {
  for (const Group& f : groups_) scales_.push_back(f.diagonal > 0 ? 1 / std::sqrt(f.diagonal) : 0);
  for (size_t g = 0; g < groups_.size(); ++g) {
    Group& f = groups_[g];
    f.own[g] -= f.loss;
    for (double& cell : f.cross) cell *= scales_[g];
    for (size_t h = 0; h < groups_.size(); ++h) f.own[h] *= scales_[g] * scales_[h];
  }
}

void FactorBlock::Fit(DenseBlock& block, std::span<const double> norms) {
  const size_t count = groups_.size();
  regressions_.resize(count);
  norms_.resize(count);
  rest_.resize(count);
  std::vector<double> matrix(MatrixSize(count));
  for (size_t g = 0; g < count; ++g) {
    block.Solve(regressions_[g] = groups_[g].cross);
    std::vector<double>& rest = rest_[g] = groups_[g].own;
    for (size_t h = 0; h < count; ++h) rest[h] -= Dot(groups_[h].cross, regressions_[g]);
    // Group 0 may be in too few rows of the sample to prove that it is softer than its diagonal.
    rest[g] = g == 0 ? std::max(rest[g], 0.0) : rest[g] + kFieldDamping;
    norms_[g] = std::max(norms[g] * scales_[g] * scales_[g], 1e-30);
    std::ranges::copy(rest, &matrix[g * PaddedOrder(count)]);
    matrix[g * PaddedOrder(count) + g] += 1 / norms_[g];
  }
  system_ = Cholesky(std::move(matrix), count);
}

void FactorBlock::Solve(DenseBlock& block, std::span<double> part, std::span<double> pulls) const {
  std::vector<double> weights(groups_.size());
  std::vector<double> carried(groups_.size());
  for (size_t g = 0; g < groups_.size(); ++g) {
    carried[g] = Dot(regressions_[g], part);
    weights[g] = scales_[g] * pulls[g] / norms_[g] - carried[g];
  }
  block.Solve(part);
  system_.Solve(weights);
  for (size_t g = 0; g < groups_.size(); ++g) {
    for (size_t a = 0; a < part.size(); ++a) part[a] -= weights[g] * regressions_[g][a];
    pulls[g] = scales_[g] * (carried[g] + Dot(rest_[g], weights));
  }
}

}  // namespace talweg
