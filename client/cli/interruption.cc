#include "client/cli/interruption.h"

#include <array>
#include <atomic>
#include <csignal>

namespace talweg::cli {
namespace {

constexpr std::array kSignals = {SIGINT, SIGTERM};

// A signal handler can reach nothing but a global.
std::atomic<int> caught_signal = 0;

// As SIGINT is in a script's background job.
bool IsIgnored(int signal) {
  struct sigaction action{};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace

DeferredInterruption::DeferredInterruption() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { caught_signal = signal; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : kSignals) {
    if (!IsIgnored(signal)) sigaction(signal, &action, nullptr);
  }
}

DeferredInterruption::~DeferredInterruption() {
  for (const int signal : kSignals) {
    if (!IsIgnored(signal)) std::signal(signal, SIG_DFL);
  }
  if (requested()) std::raise(caught_signal);
}

bool DeferredInterruption::requested() const { return caught_signal != 0; }

}  // namespace talweg::cli
