#include "client/reports/console.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "common/base/text.h"

namespace talweg::cli {

absl::Status Print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return absl::OkStatus();
  }
  return absl::InternalError("cannot write to standard output: " +
                             std::generic_category().message(errno));
}

void Say(std::string_view message) {
  PrintToStandardError(fmt::format("talweg: {}\n", Printable(message)));
}

void PrintToStandardError(std::string_view text) {
  // A failure here has nowhere to be reported.
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace talweg::cli
