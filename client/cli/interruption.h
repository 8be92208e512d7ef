#pragma once

namespace talweg::cli {

// While this lives, Ctrl-C and SIGTERM wait, so that a command can tidy up. The destructor then
// lets the signal end the process, which is how a shell knows to stop its script. A second Ctrl-C
// ends it at once.
class DeferredInterruption {
 public:
  DeferredInterruption();
  ~DeferredInterruption();
  DeferredInterruption(const DeferredInterruption&) = delete;
  DeferredInterruption& operator=(const DeferredInterruption&) = delete;

  bool requested() const;
};

}  // namespace talweg::cli
