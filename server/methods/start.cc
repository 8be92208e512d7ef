#include "server/methods/start.h"

#include <algorithm>
#include <cmath>

#include "common/base/chunks.h"
#include "common/base/status.h"

namespace talweg {
namespace {

std::vector<double> Intercepts(const MethodContext& context) {
  const internal::ShardSummary& totals = context.data.totals;
  const v1::Loss::Kind loss = context.binding.problem.loss().kind();
  if (loss == v1::Loss::POISSON) return {std::log(totals.label_sum() / totals.exposure())};
  if (!IsClassifier(loss)) return {totals.target_mean()};
  const double mean_offset = totals.label_sum() / totals.weight() - totals.target_mean();
  std::vector<double> intercepts;
  for (const auto& [label, weight] : context.data.labels) {
    const double share = weight / totals.weight();
    intercepts.push_back(loss == v1::Loss::LOGISTIC ? std::log(share)
                                                    : 2 * share - 1 - mean_offset);
  }
  if (intercepts.size() > 2) return intercepts;
  return {loss == v1::Loss::LOGISTIC ? intercepts[1] - intercepts[0] - mean_offset : intercepts[1]};
}

}  // namespace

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

std::vector<double> StartingPoint(const MethodContext& context, const Frame& frame,
                                  std::span<const double> given) {
  const PointShape shape = context.binding.shape;
  const Regularizer& regularizer = context.binding.regularizer;
  std::vector<double> point(shape.size());
  std::ranges::copy(given, point.begin());
  if (regularizer.is_constrained()) {
    std::vector<double> metric(shape.size() - shape.outputs);
    for (size_t i = 0; i < metric.size(); ++i)
      metric[i] = frame.spreads[i / shape.outputs] + 1e-100;
    regularizer.Prox(std::span(point).subspan(shape.outputs), 0, metric);
  }
  if (!shape.intercept) {
    std::fill_n(point.begin(), shape.outputs, 0);
  } else if (given.empty()) {
    std::ranges::copy(Intercepts(context), point.begin());
  } else {
    frame.MoveIntercepts(1, shape.outputs, given, point);
  }
  return point;
}

uint32_t FirstStride(const MethodContext& context) {
  const DataSet& data = context.data;
  double rarest = 1;
  if (IsClassifier(context.binding.problem.loss().kind())) {
    for (const auto& [label, weight] : data.labels)
      rarest = std::min(rarest, 2 * weight / data.totals.weight());
  }
  const double needed = 4000 + 50.0 * context.binding.shape.features / rarest;
  uint32_t stride = 1;
  while (data.totals.rows() >= 4 * stride * needed && data.totals.entries() >= 4e5 * stride)
    stride *= 4;
  return stride;
}

}  // namespace talweg
