#include "server/methods/start.h"

#include <algorithm>
#include <cmath>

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
