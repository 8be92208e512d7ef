#pragma once

#include <cmath>

#include "server/methods/auto/patience.h"
#include "server/methods/auto/standing.h"

namespace talweg {

// Tells when more of the same has stopped paying: steps within a stage, stages of smoothing, or
// fresh starts with a new metric. Each question counts as one more try.
class StallRules {
 public:
  void BeginStage() { steps_ = {}; }
  void EndStage() { milestone_ = INFINITY; }

  // The next step from `at` promises `decrease`.
  bool AreStepsSpent(const Standing& standing, const Evaluation& at, double decrease,
                     bool metric_is_accurate);
  // A stage has ended at `at`.
  bool AreStagesSpent(const Standing& standing, const Evaluation& at);
  bool AreRetriesSpent(const Standing& standing);
  // A primal-dual step has offered a point. Their progress slows down, so patience grows.
  bool AreCandidatesSpent(const Standing& standing);

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(milestone_, steps_, stages_, retries_, candidates_, candidate_count_);
  }

 private:
  double milestone_ = INFINITY;  // The stage's objective when it last fell clearly.
  Patience steps_;
  Patience stages_;
  Patience retries_;
  Patience candidates_;
  int candidate_count_ = 0;
};

}  // namespace talweg
