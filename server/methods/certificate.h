#pragma once

#include "server/methods/objective.h"

// The duality gap. For any numbers a, one for each score, that sum to 0 if there is an intercept,
//
//   F(w) - min F  <=  mean(l(z) + l*(a) - a z)  +  g(w) + g*(u) - u.w,     u = -mean(a x),
//
// where g is the penalties with the set. a starts as the loss's slopes. It is then balanced
// until it sums to 0, and shrunk as a whole until g*(u) is finite.
namespace talweg {

// At any intercept b, F is at least  height + slope (b - intercept),  whatever the weights.
struct Support {
  double intercept = 0;
  double height = 0;
  double slope = 0;

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(intercept, height, slope);
  }
};

struct GapEstimate {
  double gap;
  bool proven;
  // What the slopes prove as they are. With several intercepts, only that F is not negative.
  Support support;
};

// What the gap would about be. It takes no round, and often is a proof already.
// `at` is an evaluation of all rows, with the gradient.
GapEstimate EstimateGap(const Objective& objective, std::span<const double> point,
                        const Evaluation& at);

// A proven bound, from up to two more rounds. With an intercept, `at` needs no gradient.
absl::StatusOr<double> ProveGap(const Objective& objective, std::span<const double> point,
                                const Evaluation& at);

// How far the minimum for the values as written may lie under a lower bound that was proven at `at`
// for their float32 copies. It is 0 if none was rounded, and may be infinite.
double RoundingAllowance(const MethodContext& context, const Evaluation& at);

}  // namespace talweg
