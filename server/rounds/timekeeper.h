#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "server/rounds/mailbox.h"

namespace talweg {

// The scheduler's clock, and its only way to wait. A simulation replaces both. Thread-safe.
class Timekeeper {
 public:
  virtual ~Timekeeper() = default;

  virtual Instant Now() const { return std::chrono::steady_clock::now(); }
  virtual std::vector<Mailbox::Letter> Await(Mailbox& mailbox, std::optional<Instant> deadline) {
    return mailbox.Collect(deadline);
  }
};

inline Instant After(Instant start, double seconds) {
  return start + std::chrono::round<Instant::duration>(std::chrono::duration<double>(seconds));
}

inline double SecondsBetween(Instant start, Instant end) {
  return std::chrono::duration<double>(end - start).count();
}

}  // namespace talweg
