#pragma once

#include <optional>

#include "server/methods/auto/metric_keeper.h"
#include "server/methods/auto/step_finder.h"

namespace talweg {

// Proximal quasi-Newton steps on the smooth objective of a stage: where to go, and how far.
class NewtonSteps {
 public:
  struct Stage {
    const Objective& objective;
    const Smoothing& smoothing;
    uint32_t stride;
    bool return_slopes;
    uint64_t step;  // Of the job.
  };
  // A point that has been evaluated, and that steps may go on from once they have `Arrive`d there.
  struct Visit {
    SharedPoint point;
    Evaluation at;
    internal::Sweep request;
  };

  explicit NewtonSteps(const MethodContext& context)
      : pool_(context.pool), keeper_(context), finder_(context) {}

  const MetricKeeper& keeper() const { return keeper_; }
  StepFinder& finder() { return finder_; }

  // `glance` is a rough evaluation of the first point.
  void Start(const Evaluation& glance);
  // Takes a round on data that may have fields, to save many later.
  absl::Status Prepare(const Objective& objective) { return keeper_.FindGroups(objective); }
  absl::StatusOr<Visit> Evaluate(const Stage& stage, SharedPoint point, bool with_curvature) const;
  void Arrive(const Objective& objective, Visit& visit);

  Target Find(std::span<const double> point, const Evaluation& at);
  // Null unless a mix of the last points leaves at most `share` of the gradient's square.
  SharedPoint FindShorterGradient(std::span<const double> point, const Evaluation& at,
                                  double share) const;
  // Cuts the very first step, whose target `glance` evaluates like Start's, to a likely length.
  void Scout(std::span<const double> point, const Evaluation& glance, Target& target) const;
  // Goes as far towards the target as pays. Nothing if no length does.
  absl::StatusOr<std::optional<Visit>> Search(const Stage& stage, std::span<const double> point,
                                              const Evaluation& at, Target target);

  void EndStage() { boost_ = 1; }
  void Forget();

  template <class Archive>
  void Serialize(Archive& archive, const Objective& objective) {
    finder_.Serialize(archive, objective);
    archive(keeper_, first_value_, boost_);
  }

 private:
  // After a step of this share of the way to its target.
  void AdaptBoost(const Binding& binding, double length, bool ends_steep);
  std::vector<double> Between(std::span<const double> from, std::span<const double> to,
                              double share) const;

  ThreadPool& pool_;
  MetricKeeper keeper_;
  StepFinder finder_;
  double first_value_ = 0;  // Smoothed.
  double boost_ = 1;
};

}  // namespace talweg
