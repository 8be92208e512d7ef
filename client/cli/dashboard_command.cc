#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "client/cli/commands.h"
#include "common/base/status.h"

namespace talweg::cli {

// client/dashboard/main.cc reads these arguments.
Outcome Dashboard(const Arguments& arguments) {
  std::error_code error;
  const std::filesystem::path program =
      std::filesystem::read_symlink("/proc/self/exe", error).replace_filename("talweg-dashboard");
  if (!error) {
    const ServerOptions& server = arguments.server;
    execl(program.c_str(), program.c_str(), std::to_string(arguments.port).c_str(),
          server.address.c_str(), server.credentials.c_str(), server.insecure ? "insecure" : "tls",
          nullptr);
    error.assign(errno, std::generic_category());
  }
  return absl::NotFoundError(fmt::format("cannot run {}, which belongs beside talweg: {}",
                                         program.native(), error.message()));
}

}  // namespace talweg::cli
