#include "server/rounds/trials.h"

#include <fmt/core.h>

#include <optional>

namespace talweg {

bool Trials::Begin(const Hand& hand) {
  const std::optional control = casualties_.ControlSeconds();
  if (control && SecondsBetween(hand.met, scheduler_.Now()) < *control) {
    counters_.SetWaitingFor(fmt::format(
        "workers keep dying; waiting for one that stays up for {:.1f} s without this job",
        *control));
    Leave();
    return false;
  }
  if (!scheduler_.AwaitTrial(job_)) {
    counters_.SetWaitingFor("workers died while they ran several jobs; waiting to be tried alone");
    return false;
  }
  trial_ = control ? Casualties::Trial::kControlled : Casualties::Trial::kAlone;
  return true;
}

void Trials::NoteLoss(const Hand& hand, const Errand& errand) {
  casualties_.Add({hand.Name(), hand.member.process, errand.round, errand.shards,
                   SecondsBetween(errand.sent, scheduler_.Now()), trial_});
  Leave();
}

void Trials::Leave() {
  trial_ = Casualties::Trial::kNone;
  scheduler_.LeaveTrial(job_);
}

}  // namespace talweg
