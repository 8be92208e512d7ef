#pragma once

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <memory>
#include <string>
#include <vector>

#include "client/remote_cluster.h"
#include "common/rpc/address.h"
#include "tests/support/process.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/status_matchers.h"

namespace talweg {

// Holds a loopback port. Until it listens, the port refuses connections and talweg may bind it.
class Port {
 public:
  Port() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const int on = 1;
    setsockopt(socket_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    EXPECT_EQ(bind(socket_, reinterpret_cast<sockaddr*>(&address), size), 0);
    getsockname(socket_, reinterpret_cast<sockaddr*>(&address), &size);
    address_.port = ntohs(address.sin_port);
  }
  ~Port() { close(socket_); }

  std::string address() const { return address_.ToString(); }
  void Listen() const { EXPECT_EQ(listen(socket_, 16), 0); }
  bool WasDialled() const {
    pollfd waiting{.fd = socket_, .events = POLLIN};
    return poll(&waiting, 1, 0) > 0;
  }

 private:
  int socket_;
  Address address_;
};

// The three programs as real processes, with a port and a default state directory of their own.
class Programs : public testing::Test {
 protected:
  using Words = std::vector<std::string>;

  // Returns once it listens.
  std::unique_ptr<Process> StartServer(Words flags = {}) const {
    flags.insert(flags.begin(), {TALWEG_SERVER_PROGRAM, "--listen", port.address()});
    auto server = std::make_unique<Process>(flags, options);
    server->AwaitErrorLine("listening on " + port.address());
    return server;
  }

  std::unique_ptr<Process> StartWorker(Words flags = {}) const {
    flags.insert(flags.begin(), {TALWEG_WORKER_PROGRAM, "--threads", "1"});
    return std::make_unique<Process>(flags, options);
  }

  std::unique_ptr<Process> StartClient(Words arguments) const {
    arguments.insert(arguments.begin(), TALWEG_CLIENT_PROGRAM);
    return std::make_unique<Process>(arguments, options);
  }

  std::string credentials() const { return home.Path("talweg/client.credentials"); }
  std::unique_ptr<Cluster> Connect() const {
    return Must(ConnectToServer({port.address(), credentials()}));
  }

  const ScratchFolder home;
  const Port port;
  ProcessOptions options{
      .environment = {{"XDG_STATE_HOME", home.path()}, {"TALWEG_SERVER", port.address()}}};
};

}  // namespace talweg
