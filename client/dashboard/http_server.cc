#include "client/dashboard/http_server.h"

#include <httplib.h>
#include <openssl/crypto.h>

#include <cerrno>
#include <string_view>
#include <system_error>
#include <utility>

#include "client/dashboard/site.h"
#include "common/base/status.h"
#include "common/monitoring/plain_http.h"
#include "common/rpc/address.h"
#include "common/rpc/token.h"

namespace talweg::dashboard {
namespace {

constexpr const char* kLoopback = "127.0.0.1";

httplib::Headers ProtectiveHeaders() {
  return {{"Content-Security-Policy",
           "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
           "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
           "require-trusted-types-for 'script'"},
          {"Cross-Origin-Opener-Policy", "same-origin"},
          {"Cross-Origin-Resource-Policy", "same-origin"},
          {"Referrer-Policy", "no-referrer"},
          {"X-Content-Type-Options", "nosniff"},
          {"Cache-Control", "no-store"}};
}

// Any other name is a foreign site that resolves to this machine. The port is free, for tunnels.
bool NamesLoopback(const std::string& host) {
  const absl::StatusOr<Address> address = ParseAddress(host);
  return address.ok() &&
         (address->host == kLoopback || address->host == "localhost" || address->host == "[::1]");
}

int HttpStatus(const absl::Status& failure) {
  switch (failure.code()) {
    case absl::StatusCode::kNotFound:
      return 404;
    case absl::StatusCode::kFailedPrecondition:
      return 409;
    default:
      return 502;  // The fault lies with talweg-server, or on the way there.
  }
}

// `root` is "/TOKEN/". In the path, unlike in a cookie, the token reaches no other port of this
// machine, and no other site's request carries it.
void Answer(Cluster& cluster, std::string_view root, const httplib::Request& request,
            httplib::Response& response) {
  if (!NamesLoopback(request.get_header_value("Host"))) {
    return AnswerInText(response, 403, "The dashboard answers only to 127.0.0.1 and localhost.");
  }
  if (request.path.size() < root.size() ||
      CRYPTO_memcmp(request.path.data(), root.data(), root.size()) != 0) {
    return AnswerInText(response, 403, "Open the whole link that `talweg dashboard` printed last.");
  }
  const bool reads = request.method == "GET" || request.method == "HEAD";
  if (!reads && request.method != "POST") return AnswerInText(response, 405, "Use GET or POST.");

  absl::StatusOr<Content> content = (reads ? Get : Post)(cluster, request.path.substr(root.size()),
                                                         request.get_param_value("job"));
  if (!content.ok()) {
    return AnswerInText(response, HttpStatus(content.status()), MessageOf(content.status()));
  }
  response.status = 200;
  response.set_header("Content-Type", content->type);
  response.body = std::move(content->body);
}

}  // namespace

absl::Status ServeSite(Cluster& cluster, int port,
                       absl::FunctionRef<absl::Status(const std::string& link)> announce) {
  ASSIGN_OR_RETURN(const std::string token, MakeToken());
  const std::string root = "/" + token + "/";

  httplib::Server server;
  server.set_default_headers(ProtectiveHeaders());
  server.set_tcp_nodelay(true);
  AnswerAllWith(server, [&](const httplib::Request& request, httplib::Response& response) {
    // httplib has no switch for Brotli, which takes a second for the list of 1,000 jobs.
    const_cast<httplib::Request&>(request).headers.erase("Accept-Encoding");
    Answer(cluster, root, request, response);
  });

  const int bound = BindPort(server, kLoopback, port);
  if (bound < 0) {
    return absl::UnavailableError(fmt::format("cannot listen on {}:{}: {}", kLoopback, port,
                                              std::generic_category().message(errno)));
  }
  RETURN_IF_ERROR(announce(fmt::format("http://{}:{}{}", kLoopback, bound, root)));
  server.listen_after_bind();
  return absl::UnavailableError("the dashboard can no longer accept connections");
}

}  // namespace talweg::dashboard
