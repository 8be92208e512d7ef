#include "server/methods/frame.h"

#include <algorithm>
#include <cmath>

#include "common/base/status.h"
#include "common/link/spans.h"

namespace talweg {

double Frame::LeastSpread() const {
  double least = 1;
  for (const double spread : spreads) least = spread > 0 ? std::min(least, spread) : least;
  return least;
}

absl::StatusOr<Moments> Survey(const MethodContext& context, std::span<const double> shifts) {
  internal::Task task;
  Assign(task.mutable_survey()->mutable_shifts(), shifts);
  ASSIGN_OR_RETURN(const RoundResult result, context.rounds.Run(std::move(task)));
  const std::span sums = View(result.sum.vector());
  const double share = 1 / context.data.totals.weight();
  Moments moments{std::vector<double>(sums.size() / 2), std::vector<double>(sums.size() / 2)};
  ForIndices(context.pool, 0, sums.size() / 2, [&](size_t j) {
    moments.means[j] = share * sums[2 * j];
    moments.squares[j] = share * sums[2 * j + 1];
  });
  return moments;
}

absl::StatusOr<Frame> SurveyFrame(const MethodContext& context, size_t shiftable, bool fills_in) {
  ASSIGN_OR_RETURN(Moments moments, Survey(context, {}));
  Frame frame{.shifts = std::vector<double>(shiftable), .spreads = std::move(moments.squares)};
  frame.means.resize(moments.means.size());
  ForIndices(context.pool, 0, frame.means.size(), [&](size_t j) {
    const bool fits = frame.spreads[j] >= 1e-50 && frame.spreads[j] <= 1e50;
    frame.means[j] = fits ? static_cast<float>(moments.means[j]) : 0;
  });
  size_t imprecise = 0;
  for (size_t j = 0; j < shiftable && context.binding.shape.intercept; ++j) {
    const double mean = moments.means[j];
    if (mean * mean <= (fills_in ? 0.75 * frame.spreads[j] : 0)) continue;
    frame.shifts[j] = mean;
    frame.spreads[j] -= mean * mean;
    if (frame.spreads[j] < 1e-8 * mean * mean) imprecise = j + 1;
  }
  if (imprecise > 0) {
    ASSIGN_OR_RETURN(moments, Survey(context, std::span(frame.shifts).first(imprecise)));
    for (size_t j = 0; j < imprecise; ++j) {
      if (frame.shifts[j] == 0) continue;
      const double rest = moments.means[j];
      frame.shifts[j] += rest;
      frame.spreads[j] = moments.squares[j] - rest * rest;
      if (frame.spreads[j] <= std::pow(1e-16 * frame.shifts[j], 2)) frame.spreads[j] = 0;
    }
  }
  const Regularizer& regularizer = context.binding.regularizer;
  frame.needs_tolerance =
      regularizer.l1() + regularizer.l2() < 1e-12 || context.data.totals.greatest_norm() > 1e5;
  return frame;
}

absl::Status CheckTinyColumns(const MethodContext& context, const Frame& frame) {
  if (context.binding.regularizer.holds_weights() || std::ranges::count(frame.spreads, 0.0) == 0) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const Moments moments, Survey(context, {}));
  for (size_t j = 0; j < moments.means.size(); ++j) {
    if (moments.squares[j] > 0 || moments.means[j] == 0) continue;
    return BadInput(
        "a feature has numbers so small that their squares underflow; scale them above 1e-150");
  }
  return absl::OkStatus();
}

}  // namespace talweg
