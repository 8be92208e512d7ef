#pragma once

#include <chrono>
#include <thread>

namespace talweg {

// Polls for a moment, ahead of a blocking wait. A solver's steps follow each other sooner than a
// sleeping core wakes up. Yielding leaves the core to any thread that has work.
template <class Done>
void SpinBriefly(Done done) {
  if (done()) return;
  const auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (!done() && std::chrono::steady_clock::now() < until) std::this_thread::yield();
}

}  // namespace talweg
