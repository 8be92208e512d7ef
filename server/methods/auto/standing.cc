#include "server/methods/auto/standing.h"

#include <algorithm>

#include "common/base/status.h"
#include "server/methods/certificate.h"

namespace talweg {

Standing::Standing(const MethodContext& context, double tolerance)
    : binding_(context.binding),
      tolerance_(std::min(tolerance, 1.0)),  // No gap exceeds the objective.
      polishes_(Polishes(context.data)) {}

void Standing::Show(const Objective& objective, SharedPoint point) {
  const std::scoped_lock lock(mutex_);
  objective_ = &objective;
  point_ = std::move(point);
}

absl::Status Standing::Consider(const Objective& objective, const SharedPoint& point,
                                const Evaluation& at, bool must_prove) {
  // Of two points with about the same value, the later is the more exact.
  const bool smooth = IsSmooth(binding_.problem.loss().kind());
  if (at.value <= value_ + (smooth ? Required(value_) : 1e-13 * value_)) {
    value_ = at.value;
    Show(objective, point);
  }
  const auto [estimate, proven, support] = EstimateGap(objective, *point, at);
  estimate_ = std::min(estimate, at.value);
  lower_bound_.Raise(support);
  ++considered_;
  if (proven) return absl::OkStatus();
  const bool promising = estimate_ * optimism_ <= Required(at.value) && !IsCertified();
  if (!promising && !must_prove && considered_ < next_proof_) return absl::OkStatus();
  ASSIGN_OR_RETURN(const double gap, ProveGap(objective, *point, at));
  optimism_ = std::clamp(gap / (estimate_ + 1e-300) / 2, 1.0, 100.0);
  next_proof_ = considered_ + 16;
  lower_bound_.Raise(at.value - gap);
  return absl::OkStatus();
}

double Standing::Required(double value) const {
  return std::max(tolerance_ * std::max(value, 1e-6 * scale_), 1e-13 * scale_);
}

double Standing::Aim(double value) const {
  return polishes_ ? std::min(Required(value), 1e-13 * std::max(value, 1e-6 * scale_))
                   : Required(value);
}

std::vector<double> Standing::Point() const {
  std::unique_lock lock(mutex_);
  const SharedPoint shared = point_;
  const Objective* objective = objective_;
  lock.unlock();
  std::vector<double> point = shared ? *shared : std::vector<double>(binding_.shape.size());
  const std::span weights = std::span(point).subspan(binding_.shape.outputs);
  if (shared) {
    binding_.regularizer.PullInside(weights);
    objective->Unshift(point);
  } else {
    binding_.regularizer.Project(weights);
  }
  return point;
}

}  // namespace talweg
