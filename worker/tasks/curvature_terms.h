#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "common/base/random.h"
#include "common/link/curvature_shape.h"
#include "worker/storage/block.h"

// The Hessian is a sum of terms c h u u'. These choose some of them, and work out their u.
namespace talweg {

// Draws each term with the probability min(1, rate c h).
class TermDraws {
 public:
  TermDraws(double rate, Random random)
      : rate_(rate), random_(random), credit_(random_.Uniform()) {}

  double rate() const { return rate_; }

  // Calls visit(position, probability) for those of `curvatures` that are drawn.
  template <class Visit>
  void ForEach(std::span<const double> curvatures, Visit visit) {
    constexpr size_t kGroup = 8;
    for (size_t first = 0; first < curvatures.size(); first += kGroup) {
      const size_t end = std::min(first + kGroup, curvatures.size());
      // Mostly no term of a group is drawn.
      const double all = rate_ * std::reduce(&curvatures[first], curvatures.data() + end);
      if (all < std::min(credit_, 1.0)) {
        credit_ -= all;
        continue;
      }
      for (size_t at = first; at < end; ++at) {
        const double probability = std::min(1.0, rate_ * curvatures[at]);
        if (Draws(probability)) visit(at, probability);
      }
    }
  }

 private:
  bool Draws(double probability);

  double rate_;
  Random random_;
  double credit_;  // The probability still to pass before the next term is drawn.
};

struct TermEntry {
  uint32_t index;
  double value;
};

// Reads rows as u = (1, x - shifts, each group's factor.x), with `columns` leading columns of x.
// The groups have the later columns.
class TermReader {
 public:
  TermReader(const internal::Curvature& request, size_t columns);

  // The non-zeros, until the next call.
  std::span<const TermEntry> Read(const Block& block, size_t row);

 private:
  const internal::Curvature& request_;
  size_t columns_;
  std::vector<uint32_t> shifted_;
  std::vector<double> shifted_values_;
  std::vector<double> group_sums_;
  std::vector<TermEntry> entries_;
};

}  // namespace talweg
