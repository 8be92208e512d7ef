#pragma once

#include <optional>

#include "server/methods/auto/history.h"

namespace talweg {

// A point of X to move towards.
struct Target {
  std::vector<double> point;
  // An upper bound on F's derivative along the whole way there. Negative, short of the optimum.
  double slope = 0;
};

// Proximal quasi-Newton steps. The metric's own step finds which weights are held by a bound or by
// the L1 term; the history then corrects the step of the others.
class StepFinder {
 public:
  explicit StepFinder(const MethodContext& context) : context_(context), history_(context) {}

  // An accurate metric makes the history obsolete.
  void SetMetric(Metric metric, bool accurate);
  bool has_metric() const { return metric_.has_value(); }
  const Metric& metric() const { return *metric_; }
  const History& history() const { return history_; }
  void Forget() { history_.Clear(); }

  // `boost` lengthens the step.
  Target Find(std::span<const double> w, std::span<const double> gradient, double boost);
  void Record(std::span<const double> from, std::span<const double> to,
              std::span<const double> gradient_from, std::span<const double> gradient_to);

  // An upper bound on F's derivative from `from` towards `to`, given the smooth part's gradient.
  double Slope(std::span<const double> from, std::span<const double> to,
               std::span<const double> gradient) const;

  template <class Archive>
  void Serialize(Archive& archive, const Objective& objective) {
    SerializeOptional(archive, metric_, [&] { metric_.emplace(objective); });
    archive(history_, scale_, multiplier_);
  }

 private:
  std::optional<Target> Correct(std::span<const double> w, std::span<const double> gradient,
                                const Target& plain, double boost);

  MethodContext context_;
  std::optional<Metric> metric_;
  History history_;
  double scale_ = 1;
  double multiplier_ = 0;
};

}  // namespace talweg
