#pragma once

#include <atomic>
#include <functional>
#include <map>

#include "server/rounds/timekeeper.h"

namespace talweg {

// A clock that moves only while a job waits, by running the events that are due next on the job's
// own thread. With one job nothing then runs side by side, so a run repeats exactly.
class VirtualTime final : public Timekeeper {
 public:
  Instant Now() const override { return now_; }
  std::vector<Mailbox::Letter> Await(Mailbox& mailbox, std::optional<Instant> deadline) override;

  double seconds() const { return SecondsBetween(kStart, now_); }
  // Events of the same time run in the order in which they were added.
  void In(double seconds, std::function<void()> event);

  // While it is halted, a job waits in earnest, until it is stopped.
  void Halt() { halted_ = true; }
  void Resume() { halted_ = false; }
  bool halted() const { return halted_; }
  // It has halted by itself, since nothing was left to happen or a day had passed.
  bool has_run_out() const { return run_out_; }

 private:
  static constexpr Instant kStart{std::chrono::hours(1)};

  std::atomic<Instant> now_ = kStart;
  std::multimap<Instant, std::function<void()>> events_;
  std::atomic<bool> halted_ = false;
  std::atomic<bool> run_out_ = false;
};

}  // namespace talweg
