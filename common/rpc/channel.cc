#include "common/rpc/channel.h"

#include <grpc/support/log.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/server_builder.h>

#include <array>
#include <cstdlib>
#include <utility>

#include "absl/strings/match.h"
#include "absl/synchronization/mutex.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/version.h"

namespace talweg {
namespace {

// A frozen or cut-off peer is noticed within the sum of the two.
constexpr int kKeepalivePeriodMs = 3'000;
constexpr int kKeepalivePatienceMs = 7'000;
constexpr int kConnectPatienceMs = 5'000;
constexpr int kLongestReconnectDelayMs = 1'000;
// Vectors and files travel in pieces. This is for a job with bounds on millions of features.
constexpr int kMostMessageBytes = 256 << 20;

constexpr std::array<std::pair<const char*, int>, 4> kBothEnds = {{
    {GRPC_ARG_KEEPALIVE_TIME_MS, kKeepalivePeriodMs},
    {GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepalivePatienceMs},
    {GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0},  // Keep pinging on a quiet stream.
    {GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, kMostMessageBytes},
}};

// Debian builds Abseil with a debugging aid that takes a global lock whenever gRPC takes any lock.
void SkipLockOrderChecks() { absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore); }

// gRPC has one code for every failure to connect; only its text tells them apart.
std::string WhyUnreachable(const std::string& details, const Endpoint& endpoint) {
  const auto says = [&](const char* words) { return absl::StrContains(details, words); };
  if (says("DNS resolution failed")) return "its name does not resolve";
  if (says("Connection refused")) return "connection refused; is talweg-server running there?";
  if (says("imed out") || says("Timeout") || says("Handshake read failed")) {
    return "it does not answer";
  }
  if (says("certificate verify failed") || says("is not in peer certificate")) {
    return fmt::format("{} is from another server, or the server's certificate has expired",
                       Printable(endpoint.credentials.value_or("").native()));
  }
  if (says("wrong version number") || says("Socket closed") || says("Connection reset")) {
    return endpoint.credentials ? "it does not take up TLS; check whether it runs --insecure"
                                : "it hung up; --insecure needs a server that runs --insecure too";
  }
  return Printable(details);
}

}  // namespace

std::shared_ptr<grpc::Channel> OpenChannel(const Address& server,
                                           const std::optional<Credentials>& credentials) {
  SkipLockOrderChecks();
  grpc::ChannelArguments arguments;
  for (const auto& [name, value] : kBothEnds) arguments.SetInt(name, value);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Despite its name, this is the time allowed for connecting.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, kConnectPatienceMs);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kLongestReconnectDelayMs);
  arguments.SetInt(GRPC_ARG_DNS_ARES_QUERY_TIMEOUT_MS, kConnectPatienceMs);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, kLongestReconnectDelayMs);

  std::shared_ptr<grpc::ChannelCredentials> security = grpc::InsecureChannelCredentials();
  if (credentials) {
    arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, credentials->server_name);
    security = grpc::CompositeChannelCredentials(
        grpc::SslCredentials({.pem_root_certs = credentials->certificate}),
        grpc::AccessTokenCredentials(credentials->token));
  }
  return grpc::CreateCustomChannel("dns:///" + server.ToString(), security, arguments);
}

void ConfigureServer(grpc::ServerBuilder& builder) {
  for (const auto& [name, value] : kBothEnds) builder.AddChannelArgument(name, value);
  // Otherwise the server takes its peers' keepalive for abuse.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kKeepalivePeriodMs / 2);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Idle threads take turns at polling, so a second one is woken for every message.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 1);
  SkipLockOrderChecks();
}

absl::StatusOr<std::shared_ptr<grpc::Channel>> Endpoint::Dial() const {
  if (!credentials) return OpenChannel(address, std::nullopt);
  const absl::StatusOr<Credentials> secrets = ReadCredentials(*credentials);
  if (secrets.ok()) return OpenChannel(address, *secrets);
  return absl::UnauthenticatedError(
      fmt::format("no credentials: {}. talweg-server writes them into its state directory; "
                  "--credentials names another file",
                  MessageOf(secrets.status())));
}

absl::Status Endpoint::Explain(const grpc::Status& status) const {
  std::string message = status.error_message();
  switch (status.error_code()) {
    case grpc::UNAVAILABLE:
    case grpc::CANCELLED:
      // Only a failure to connect mentions the attempt.
      message =
          absl::StrContains(message, "to connect") || absl::StrContains(message, "DNS")
              ? fmt::format("cannot reach the server at {}: {}", address.ToString(),
                            WhyUnreachable(message, *this))
              : fmt::format("lost the server at {}: {}", address.ToString(), Printable(message));
      break;
    case grpc::UNAUTHENTICATED:
    case grpc::PERMISSION_DENIED:
      message =
          fmt::format("the server at {} refused the credentials in {}: {}", address.ToString(),
                      Printable(credentials.value_or("").native()), Printable(message));
      break;
    case grpc::UNIMPLEMENTED:
      message = fmt::format(
          "{} does not know this call of talweg {}: it is another version, or not a talweg server",
          address.ToString(), Version());
      break;
    default:
      break;
  }
  return {static_cast<absl::StatusCode>(status.error_code()), message};
}

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

void SilenceGrpcLog() {
  if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});
}

}  // namespace talweg
