#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "server/methods/classical/plan.h"
#include "server/methods/classical/stepper.h"

namespace talweg {

// Finds a step size for a plan that has none, from short runs with a few sizes, judged on a sample.
// It walks up from a first guess while that helps, or else down.
class StepTrial {
 public:
  StepTrial(const Plan& plan, const MethodContext& context);

  bool done() const { return done_; }
  // Takes one step of a run.
  absl::Status Step();
  // The step size for the plan. Ahead of time, it makes do with the best one so far.
  absl::StatusOr<double> Finish();

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(best_, best_score_, factor_, moves_, done_);
    SerializeOptional(archive, stepper_, [this] { BeginRun(); });
  }

 private:
  void BeginRun();
  absl::StatusOr<double> ScoreRun();
  void Walk(double score);

  MethodContext context_;
  v1::Method options_;
  v1::Method sample_;
  uint64_t steps_;   // Of each run.
  double limit_;     // On the sizes that are tried.
  double discount_;  // From the best size for a run to that for the plan.

  double best_;
  std::optional<double> best_score_;
  double factor_;  // From the best size to the next one to try.
  int moves_ = 0;
  bool done_ = false;

  std::mutex unshared_;
  std::unique_ptr<Descent> descent_;
  std::optional<Stepper> stepper_;  // Empty between runs.
};

}  // namespace talweg
