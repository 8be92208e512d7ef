#include "tests/simulation/virtual_time.h"

#include <algorithm>

namespace talweg {

void VirtualTime::In(double seconds, std::function<void()> event) {
  events_.emplace(After(now_, seconds), std::move(event));
}

std::vector<Mailbox::Letter> VirtualTime::Await(Mailbox& mailbox, std::optional<Instant> deadline) {
  while (!halted_ && !mailbox.rung()) {
    if ((events_.empty() && !deadline) || Now() > kStart + std::chrono::hours(24)) {
      run_out_ = true;
      Halt();
    } else if (deadline && (events_.empty() || *deadline < events_.begin()->first)) {
      now_ = std::max(Now(), *deadline);
      return {};
    } else {
      const auto event = events_.extract(events_.begin());
      now_ = event.key();
      event.mapped()();
    }
  }
  const bool halted = halted_;
  std::vector letters = mailbox.Collect();
  if (halted) letters.clear();
  return letters;
}

}  // namespace talweg
