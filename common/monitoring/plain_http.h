#pragma once

#include <fmt/core.h>
#include <httplib.h>
#include <sys/socket.h>

#include <string>
#include <string_view>
#include <utility>

// What the port for metrics and the dashboard share.
namespace talweg {

// Gives every request to `answer`, before routing, so that no request's body is read.
inline void AnswerAllWith(httplib::Server& server, httplib::Server::Handler answer) {
  server.set_keep_alive_max_count(1);  // An open connection would hold a thread.
  server.set_pre_routing_handler(
      [answer = std::move(answer)](const httplib::Request& request, httplib::Response& response) {
        // httplib would repeat the answer for each range that is asked for.
        const_cast<httplib::Request&>(request).ranges.clear();
        answer(request, response);
        return httplib::Server::HandlerResponse::Handled;
      });
}

// Takes any free port for 0. Returns the port, or -1.
inline int BindPort(httplib::Server& server, const std::string& host, int port) {
  // Instead of the default, SO_REUSEPORT, with which another process could share the port.
  server.set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  });
  if (port == 0) return server.bind_to_any_port(host);
  return server.bind_to_port(host, port) ? port : -1;
}

inline void AnswerInText(httplib::Response& response, int status, std::string_view text) {
  response.status = status;
  response.set_content(fmt::format("{}\n", text), "text/plain; charset=utf-8");
}

}  // namespace talweg
