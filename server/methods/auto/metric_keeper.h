#pragma once

#include "server/methods/auto/curvature_plan.h"
#include "server/methods/auto/step_finder.h"

namespace talweg {

// Decides when to measure the curvature again, and how much to damp it.
class MetricKeeper {
 public:
  explicit MetricKeeper(const MethodContext& context);

  const CurvaturePlan& plan() const { return plan_; }
  // True if the metric is the whole Hessian, with little noise, of some recent point.
  bool is_accurate() const { return accurate_; }

  // Call it once, after NoteCurvature.
  absl::Status FindGroups(const Objective& objective);

  // For the point that is expected to lie `decrease` below `at`.
  bool WantsNew(const Evaluation& at, double decrease) const;
  internal::Curvature Request(const Objective& objective, uint32_t stride, uint64_t step) const;

  void NoteCurvature(const Evaluation& at) {
    mean_curvature_ = at.sum.curvature() / at.sum.weight();
  }
  // `scale` is what the history makes of the metric's steps.
  void NoteScale(double scale);
  // `length` is the share of a step that the line search has taken.
  void NoteStep(double length);
  // Takes note of the new current point. If `request` asked for the curvature, it goes from `at`
  // into the finder's metric.
  void Update(const Objective& objective, const internal::Sweep& request, Evaluation& at,
              StepFinder& finder);

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(plan_, groups_, mean_curvature_, damping_, accurate_, outgrown_, points_, age_,
            measurements_, value_);
  }

 private:
  void Rebuild(const Objective& objective, const internal::Sweep& request, Evaluation& at,
               StepFinder& finder);
  double ScoreCurvature() const { return mean_curvature_ / context_.binding.shape.outputs; }

  MethodContext context_;
  CurvaturePlan plan_;
  std::string groups_;  // Of the tail.
  bool is_quadratic_;
  bool has_flat_parts_;
  double mean_curvature_ = 0;
  double damping_;
  bool accurate_ = false;
  bool outgrown_ = false;  // The plan asks for more than the metric has.
  uint32_t points_ = 0;    // That were evaluated on all rows.
  int age_ = 0;
  int measurements_ = 0;
  double value_ = 0;  // Where the curvature was measured.
};

}  // namespace talweg
