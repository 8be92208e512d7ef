#include "client/dashboard/http_server.h"

#include <httplib.h>
#include <openssl/crypto.h>
#include <sys/socket.h>

#include <cerrno>
#include <string_view>
#include <system_error>
#include <utility>

#include "client/dashboard/site.h"
#include "common/base/status.h"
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

void Refuse(httplib::Response& response, int status, std::string_view reason) {
  response.status = status;
  response.set_content(fmt::format("{}\n", reason), "text/plain; charset=utf-8");
}

// `root` is "/TOKEN/". In the path, unlike in a cookie, the token reaches no other port of this
// machine, and no other site's request carries it.
void Answer(Cluster& cluster, std::string_view root, const httplib::Request& request,
            httplib::Response& response) {
  if (!NamesLoopback(request.get_header_value("Host"))) {
    return Refuse(response, 403, "The dashboard answers only to 127.0.0.1 and localhost.");
  }
  if (request.path.size() < root.size() ||
      CRYPTO_memcmp(request.path.data(), root.data(), root.size()) != 0) {
    return Refuse(response, 403, "Open the whole link that `talweg dashboard` printed last.");
  }
  const bool reads = request.method == "GET" || request.method == "HEAD";
  if (!reads && request.method != "POST") return Refuse(response, 405, "Use GET or POST.");

  absl::StatusOr<Content> content = (reads ? Get : Post)(cluster, request.path.substr(root.size()),
                                                         request.get_param_value("job"));
  if (!content.ok()) {
    return Refuse(response, HttpStatus(content.status()), MessageOf(content.status()));
  }
  response.status = 200;
  response.set_header("Content-Type", content->type);
  response.body = std::move(content->body);
}

// httplib has no switch for either, and its Brotli takes a second for the list of 1,000 jobs.
void ForgoCompressionAndRanges(const httplib::Request& request) {
  auto& changeable = const_cast<httplib::Request&>(request);
  changeable.headers.erase("Accept-Encoding");
  changeable.ranges.clear();
}

}  // namespace

absl::Status ServeSite(Cluster& cluster, int port,
                       absl::FunctionRef<absl::Status(const std::string& link)> announce) {
  ASSIGN_OR_RETURN(const std::string token, MakeToken());
  const std::string root = "/" + token + "/";

  httplib::Server server;
  server.set_default_headers(ProtectiveHeaders());
  // An open connection would hold a thread, and the body of a request is never read.
  server.set_keep_alive_max_count(1);
  server.set_tcp_nodelay(true);
  // Instead of the default, SO_REUSEPORT, with which another process could share the port.
  server.set_socket_options([](socket_t socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  });
  server.set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& response) {
    ForgoCompressionAndRanges(request);
    Answer(cluster, root, request, response);
    return httplib::Server::HandlerResponse::Handled;
  });

  const int bound = port == 0                              ? server.bind_to_any_port(kLoopback)
                    : server.bind_to_port(kLoopback, port) ? port
                                                           : -1;
  if (bound < 0) {
    return absl::UnavailableError(fmt::format("cannot listen on {}:{}: {}", kLoopback, port,
                                              std::generic_category().message(errno)));
  }
  RETURN_IF_ERROR(announce(fmt::format("http://{}:{}{}", kLoopback, bound, root)));
  server.listen_after_bind();
  return absl::UnavailableError("the dashboard can no longer accept connections");
}

}  // namespace talweg::dashboard
