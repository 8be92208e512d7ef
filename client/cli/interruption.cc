#include "client/cli/interruption.h"

#include <array>
#include <atomic>
#include <csignal>

namespace talweg::cli {
namespace {

constexpr std::array kSignals = {SIGINT, SIGTERM};

// A signal handler can reach nothing but a global.
std::atomic<int> caught_signal = 0;

}  // namespace

DeferredInterruption::DeferredInterruption() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { caught_signal = signal; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : kSignals) sigaction(signal, &action, nullptr);
}

DeferredInterruption::~DeferredInterruption() {
  for (const int signal : kSignals) std::signal(signal, SIG_DFL);
  if (requested()) std::raise(caught_signal);
}

bool DeferredInterruption::requested() const { return caught_signal != 0; }

}  // namespace talweg::cli
