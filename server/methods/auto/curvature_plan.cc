#include "server/methods/auto/curvature_plan.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace talweg {
namespace {

constexpr size_t kLargestOrder = 1032;
constexpr double kTermsPerUnknown = 10;  // Fewer give too noisy a block.

// Costs are rough nanoseconds on one core. Only their ratios matter.
struct Costs {
  Costs(const MethodContext& context, size_t columns, bool coupled) {
    const DataSet& data = context.data;
    const double outputs = context.binding.shape.outputs;
    const double rows = data.totals.rows();
    const double shards = context.rounds.shards();
    sweep = 5e5 + data.totals.entries() * (outputs == 1 ? 0.7 : 0.7 * std::ceil(outputs / 8)) +
            4 * rows * outputs + shards * context.binding.shape.size();

    const double group = coupled ? outputs : 1;
    const double blocks = outputs / group;
    const double order = (columns + 1) * group;
    const auto counts = std::span(data.column_rows).first(columns);
    const double entries = (1 + std::accumulate(counts.begin(), counts.end(), 0.0) / rows) * group;
    unknowns = blocks * order;
    term = 20 + data.totals.entries() / rows + entries +
           std::min(entries * entries, order * order / 70);
    fixed = blocks * order * order * (order / 120 + shards / 2);
    least = fixed + term * std::min(kTermsPerUnknown * unknowns, rows * outputs);
  }

  double sweep, unknowns, term, fixed, least;
};

}  // namespace

CurvaturePlan::CurvaturePlan(const MethodContext& context) {
  const PointShape shape = context.binding.shape;
  const bool softmax = context.binding.loss->couples_outputs();
  const auto affordable = [&](size_t columns, bool coupled, double sweeps) {
    const Costs costs(context, columns, coupled);
    return (columns + 1) * (coupled ? shape.outputs : 1) <= kLargestOrder &&
           costs.unknowns * (columns + 1) <= 2e7 && costs.least <= sweeps * costs.sweep;
  };
  // A block over everything saves so many rounds that it may cost several.
  coupled_ = softmax && affordable(shape.features, true, 20);
  columns_ = shape.features;
  if (!coupled_ && !affordable(columns_, false, 60)) {
    columns_ = std::min(columns_, kLargestOrder - 1);
    while (columns_ > 0 && !affordable(columns_, false, 0.25)) columns_ /= 2;
  }
  complete_ = columns_ == shape.features && coupled_ == softmax;

  const Costs costs(context, columns_, coupled_);
  const double rows = context.data.totals.rows();
  unknowns_ = costs.unknowns;
  all_terms_ = rows * shape.outputs;
  terms_ =
      std::max(kTermsPerUnknown * unknowns_, (complete_ ? 0.3 : 0.1) * costs.sweep / costs.term);
  if (all_terms_ <= 2 * terms_ || all_terms_ * costs.term < 2e6) terms_ = all_terms_;
  // The sample may miss a rare feature; then the exact diagonal has to stand in.
  const double rarest = shape.features == 0 ? rows : context.data.column_rows.back();
  needs_diagonal_ =
      columns_ < shape.features || (terms_ < all_terms_ && rarest * terms_ / all_terms_ < 50);
  cost_ = (costs.fixed + terms_ * costs.term) / costs.sweep + (needs_diagonal_ ? 0.5 : 0);
}

internal::Curvature CurvaturePlan::Request(const Frame& frame, double total, uint32_t stride,
                                           uint64_t seed) const {
  internal::Curvature request;
  Assign(request.mutable_shifts(), frame.shifts);
  Assign(request.mutable_factor(), frame.factor);
  request.set_coupled(coupled_);
  request.set_diagonal(needs_diagonal_);
  request.set_seed(seed);
  // A sample of the rows gets a smaller sample of terms too, so that it stays cheap.
  const double terms = std::max(terms_ / std::sqrt(stride), kTermsPerUnknown * unknowns_);
  request.set_rate(terms * stride >= all_terms_ ? 1e300 : std::min(terms / total, 1e300));
  return request;
}

bool CurvaturePlan::IsAccurate(const internal::Sum& answer) const {
  return complete_ && (answer.drawn_terms() == 0 || answer.drawn_terms() >= 100 * unknowns_);
}

}  // namespace talweg
