#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "common/rpc/credentials.h"
#include "server/rpc/certificate.h"

namespace talweg {

// How a server proves who it is, and what it asks of others.
struct Identity {
  Credentials For(Role role) const {
    return {key.certificate, role == Role::kClient ? client_token : worker_token};
  }

  CertifiedKey key;
  std::string client_token;
  std::string worker_token;
};

absl::StatusOr<Identity> MakeIdentity();

// Reads server.credentials, which is made if it is not there, and brings client.credentials and
// worker.credentials into line with it. Safe beside a running server.
absl::StatusOr<Identity> EstablishIdentity(const std::filesystem::path& state_directory);

}  // namespace talweg
