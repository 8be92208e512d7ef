#include "server/methods/auto/rounding.h"

#include <cmath>

#include "common/base/chunks.h"
#include "common/base/random.h"

namespace talweg {

// float32 moves a score by about 3e-8 times the size of its terms, which matters if they cancel.
bool RoundingMatters(const Objective& objective, std::span<const double> point,
                     const Evaluation& at, double margin) {
  const MethodContext& context = objective.context();
  if (!context.data.totals.rounded()) return false;
  const Frame& frame = objective.frame();
  const size_t outputs = context.binding.shape.outputs;
  const double squares = SumTerms(context.pool, 0, frame.spreads.size(), [&](size_t j) {
    const std::span w = point.subspan((j + 1) * outputs, outputs);
    return Dot(w, w) * frame.Square(j);
  });
  const double blur = 3e-8 * std::sqrt(squares);
  // The first-order terms of the rows have random signs, and mostly cancel.
  return blur * (0.1 * at.slope_size + blur * at.sum.curvature() / at.sum.weight()) > 0.02 * margin;
}

// Moves the gradient as far as those digits could, and asks the metric what a step would then gain.
// Only the columns of the dense block are moved, since it knows of no other correlations.
bool RoundingMayHideDescent(const Objective& objective, std::span<const double> point,
                            const Evaluation& at, double margin, StepFinder& finder) {
  const MethodContext& context = objective.context();
  if (!context.data.totals.rounded()) return false;
  const Frame& frame = objective.frame();
  const size_t outputs = context.binding.shape.outputs;
  const Penalties penalties = context.binding.regularizer.penalties();
  Random random(context.seed);
  std::vector<double> moves(frame.shifts.size() * outputs);
  double most = 0;  // What the L2 term alone would allow.
  for (size_t i = 0; i < moves.size(); ++i) {
    const size_t j = i / outputs;
    if (frame.spreads[j] == 0) continue;
    const double size = std::sqrt(frame.Square(j));
    moves[i] = 6e-8 * (random.Uniform() - 0.5) * size * at.slope_size;
    most += moves[i] * moves[i] / (2 * penalties.l2(i) + 1e-300);
  }
  if (most <= margin) return false;
  if (!finder.has_metric()) return true;
  std::vector<double> moved(at.gradient().begin(), at.gradient().end());
  for (size_t i = 0; i < moves.size(); ++i) moved[outputs + i] += moves[i];
  const auto gain = [&](std::span<const double> gradient) {
    return -finder.Find(point, gradient, 1).slope / 2;
  };
  const double moved_gain = gain(moved);
  return moved_gain > margin && moved_gain > margin + 2 * gain(at.gradient());
}

}  // namespace talweg
