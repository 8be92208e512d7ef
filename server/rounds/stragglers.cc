#include "server/rounds/stragglers.h"

#include <fmt/core.h>

#include <algorithm>

namespace talweg {

bool Stragglers::EndRespite(Hand& hand, Instant now) {
  if (!hand.slow_until || now < *hand.slow_until) return false;
  if (hand.stuck) {
    MarkSlow(hand, pace_.Size(hand.errands.front().shards));
  } else {
    hand.slow_until.reset();
  }
  return true;
}

bool Stragglers::MarkIfOverdue(Hand& hand, Instant now, std::span<const Timing> done, bool setup) {
  if (!IsOverdue(hand, now, done, setup)) return false;
  const Errand& errand = hand.errands.front();
  log_(hand, fmt::format("has not answered for {:.1f} s; others take over its shards",
                         SecondsBetween(hand.Began(errand), now)));
  hand.stuck = true;
  MarkSlow(hand, pace_.Size(errand.shards));
  return true;
}

bool Stragglers::IsOverdue(const Hand& hand, Instant now, std::span<const Timing> done,
                           bool setup) const {
  if (!hand.usable() || hand.errands.empty()) return false;
  const Errand& errand = hand.errands.front();
  size_t busy = 0;
  bool has_relief = false;
  for (const auto& entry : crew_.hands()) {
    const Hand& other = entry.second;
    busy += other.errands.empty() ? 0 : 1;
    has_relief = has_relief || (other.usable() && other.errands.empty() &&
                                std::ranges::any_of(errand.shards,
                                                    [&](uint32_t s) { return other.readable[s]; }));
  }
  if (!has_relief) return false;
  const double patience = done.empty() ? pace_.BlindPatience(errand.shards, busy)
                                       : pace_.Patience(errand.shards, done, setup);
  return SecondsBetween(hand.Began(errand), now) > patience;
}

bool Stragglers::MarkLaggards(std::span<const Timing> parts) {
  if (parts.size() < 2) return false;
  bool marked = false;
  const Timing typical = Pace::Typical(parts);
  for (const Timing& part : parts) {
    const auto found = crew_.hands().find(part.worker);
    if (found == crew_.hands().end() || found->second.slow_until) continue;
    Hand& hand = found->second;
    if (!pace_.Lags(part, typical, parts.size(), hand.lag)) continue;
    log_(hand, fmt::format("is slow: it takes {:.2g} s where others take {:.2g} s", part.seconds,
                           typical.seconds));
    MarkSlow(hand, part);
    marked = true;
  }
  return marked;
}

void Stragglers::MarkSlow(Hand& hand, const Timing& part) {
  hand.slow_until = scheduler_.MarkSlow(hand.id(), pace_.Respite(part));
  hand.was_slow = true;
  hand.lag = 0;
}

}  // namespace talweg
