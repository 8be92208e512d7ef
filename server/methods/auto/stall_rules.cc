#include "server/methods/auto/stall_rules.h"

#include <algorithm>

namespace talweg {

bool StallRules::AreStepsSpent(const Standing& standing, const Evaluation& at, double decrease,
                               bool metric_is_accurate) {
  const double value = std::max(at.value, standing.Required(0));
  if (!(decrease > 1e-29 * value)) return true;
  // While F itself falls there is progress, whatever the metric predicts.
  if (at.smoothed_value < milestone_ - std::max(0.1 * standing.Aim(at.value), 1e-12 * value)) {
    milestone_ = at.smoothed_value;
    steps_ = {};
  }
  const bool at_rounding = metric_is_accurate && decrease < 1e-15 * value;
  return steps_.Note(decrease) > (at_rounding ? 3 : 100);
}

bool StallRules::AreStagesSpent(const Standing& standing, const Evaluation& at) {
  return stages_.Note(at.slack) > (standing.IsCertified() ? 12 : 60);
}

bool StallRules::AreRetriesSpent(const Standing& standing) {
  return retries_.Note(standing.gap()) > 1;
}

bool StallRules::AreCandidatesSpent(const Standing& standing) {
  return candidates_.Note(standing.gap()) > 100 + 0.6 * ++candidate_count_;
}

}  // namespace talweg
