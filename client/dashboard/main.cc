// The process that `talweg dashboard` turns into, once it has checked the flags.

#include <span>
#include <string_view>

#include "absl/strings/numbers.h"
#include "client/dashboard/http_server.h"
#include "client/remote_cluster.h"
#include "client/reports/console.h"
#include "common/base/status.h"

namespace talweg::dashboard {
namespace {

// The arguments are PORT SERVER CREDENTIALS tls|insecure. An empty one means its default.
absl::Status Run(std::span<char*> arguments) {
  int port = 0;
  if (arguments.size() != 4 || !absl::SimpleAtoi(arguments[0], &port)) {
    return BadInput("start the dashboard with `talweg dashboard`");
  }
  ASSIGN_OR_RETURN(const auto cluster,
                   ConnectToServer({.address = arguments[1],
                                    .credentials = arguments[2],
                                    .insecure = std::string_view(arguments[3]) == "insecure",
                                    .patience = {}}));
  // A server that is down may come back, but a refusal will stay one.
  const absl::Status reached = cluster->Workers().status();
  if (!absl::IsUnavailable(reached)) RETURN_IF_ERROR(reached);
  return ServeSite(*cluster, port, [&](const std::string& link) {
    if (!reached.ok()) cli::Say(fmt::format("{} (the page keeps trying)", MessageOf(reached)));
    cli::Say(
        "the dashboard runs until Ctrl-C. Whoever has its link can cancel jobs and get models");
    return cli::Print(link + '\n');
  });
}

}  // namespace
}  // namespace talweg::dashboard

int main(int argc, char** argv) {
  const absl::Status failure = talweg::dashboard::Run({argv + 1, argv + argc});
  talweg::cli::Say(talweg::MessageOf(failure));
  return absl::IsInvalidArgument(failure) ? 2 : 1;
}
