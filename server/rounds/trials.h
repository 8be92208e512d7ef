#pragma once

#include <string>
#include <utility>

#include "server/rounds/casualties.h"
#include "server/rounds/crew.h"

namespace talweg {

// Holds the trials of a job that its Casualties suspect of killing workers.
class Trials {
 public:
  Trials(Scheduler& scheduler, std::string job, RoundCounters& counters, Casualties& casualties)
      : scheduler_(scheduler), job_(std::move(job)), counters_(counters), casualties_(casualties) {}

  bool is_on() const { return trial_ != Casualties::Trial::kNone; }
  // The next trial is only a matter of time, so no letter will announce it.
  bool AwaitsControl() const { return !is_on() && casualties_.ControlSeconds().has_value(); }

  // Whether the hand may be asked now. If not, the counters say what the job waits for.
  bool Begin(const Hand& hand);
  // The hand was lost with an errand that is still needed.
  void NoteLoss(const Hand& hand, const Errand& errand);
  // Leaves the turn to the next suspect.
  void Leave();

 private:
  Scheduler& scheduler_;
  std::string job_;
  RoundCounters& counters_;
  Casualties& casualties_;
  Casualties::Trial trial_ = Casualties::Trial::kNone;
};

}  // namespace talweg
