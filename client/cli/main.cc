#include <csignal>
#include <new>

#include "client/cli/command_line.h"
#include "client/reports/console.h"
#include "common/base/allocator.h"
#include "common/base/status.h"

int main(int argc, char** argv) {
  using talweg::cli::ExitCode;
  // A limit on the size of files then makes a write fail, instead of ending the process.
  std::signal(SIGXFSZ, SIG_IGN);
  talweg::KeepFreedMemory();
  talweg::cli::Outcome outcome;
  try {
    outcome = talweg::cli::RunCommandLine(argc, argv);
  } catch (const std::bad_alloc&) {
    outcome = absl::ResourceExhaustedError("out of memory");
  }
  if (outcome.ok()) return static_cast<int>(*outcome);
  talweg::cli::Say(talweg::MessageOf(outcome.status()));
  return static_cast<int>(absl::IsInvalidArgument(outcome.status()) ? ExitCode::kBadInput
                                                                    : ExitCode::kFailed);
}
