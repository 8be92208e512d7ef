#pragma once

#include <functional>
#include <span>
#include <string>

#include "server/rounds/crew.h"
#include "server/rounds/pace.h"

namespace talweg {

// Marks the hands of a job that are overdue or slow, as its Pace judges them.
class Stragglers {
 public:
  using Log = std::function<void(const Hand& hand, const std::string& event)>;

  Stragglers(Scheduler& scheduler, Crew& crew, const Pace& pace, Log log)
      : scheduler_(scheduler), crew_(crew), pace_(pace), log_(std::move(log)) {}

  // Each of these returns whether a mark has changed.

  // Once its time as a slow one is over, a hand that has answered meanwhile gets work again.
  bool EndRespite(Hand& hand, Instant now);
  // `done` are the parts that have been answered of the round of its first errand.
  bool MarkIfOverdue(Hand& hand, Instant now, std::span<const Timing> done, bool setup);
  // After a round, with all its parts.
  bool MarkLaggards(std::span<const Timing> parts);

 private:
  bool IsOverdue(const Hand& hand, Instant now, std::span<const Timing> done, bool setup) const;
  void MarkSlow(Hand& hand, const Timing& part);

  Scheduler& scheduler_;
  Crew& crew_;
  const Pace& pace_;
  Log log_;
};

}  // namespace talweg
