#pragma once

#include <optional>
#include <span>
#include <vector>

#include "server/methods/auto/metric.h"
#include "server/methods/auto/patience.h"

namespace talweg {

// The gap grows with the gradient, in the data's own units. So a column of large numbers, such as
// prices beside categories, makes up nearly all of it long after F has settled, since every step in
// the other columns stirs it up again. Steps in the large columns alone bring it down far sooner.
class LargeColumns {
 public:
  // The point after such a step, or else null. A run of them begins when the other columns would
  // leave a gap below `aim`. It ends when `gap`, the estimate at this point, is about theirs, or
  // when it stops helping.
  SharedPoint Step(const Objective& objective, const Metric& metric, std::span<const double> point,
                   const Evaluation& at, double gap, double aim);
  // Call it before any other step.
  void EndRun() { steps_ = 0; }

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(value_, runs_, pause_, steps_, patience_, hessian_, slopes_, step_);
  }

 private:
  // A sample is poor at columns with outliers, so each step corrects `hessian_` as BFGS does.
  void Learn(std::span<const double> slopes);

  std::optional<std::vector<uint32_t>> columns_;  // They follow from the frame.
  double value_ = INFINITY;                       // Of F at the last point.
  int runs_ = 0;
  int64_t pause_ = 0;  // The other steps to come before the next run.
  int steps_ = 0;      // Of the present run.
  Patience patience_;
  // These are of the intercepts and the large columns alone, at the last step.
  std::vector<double> hessian_;
  std::vector<double> slopes_;
  std::vector<double> step_;
};

}  // namespace talweg
