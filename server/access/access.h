#pragma once

#include <memory>

#include "server/access/identity.h"

namespace grpc {
class ServerCredentials;
}

namespace talweg {

// TLS, and a check of each call's token before any service sees the call. Health checks need no
// token, WorkerService needs the worker's, and everything else needs the client's.
std::shared_ptr<grpc::ServerCredentials> GuardedPort(const Identity& identity);

}  // namespace talweg
