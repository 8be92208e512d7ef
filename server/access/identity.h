#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/rpc/credentials.h"
#include "server/access/certificate.h"

namespace talweg {

// How a server proves who it is, and what it asks of others.
struct Identity {
  const std::string& TokenOf(Role role) const {
    return role == Role::kClient ? client_token : worker_token;
  }
  Credentials For(Role role) const { return {key.Root(), TokenOf(role), key.name}; }

  CertifiedKey key;
  std::chrono::sys_seconds valid_until;
  std::string client_token;
  std::string worker_token;
};

struct IdentityOptions {
  // A server.credentials that was made elsewhere. Then nothing is written, and `tls` can only be a
  // renewal.
  std::filesystem::path file;
  // Takes the place of the stored key and certificate.
  std::optional<TlsFiles> tls;
  std::vector<Role> new_tokens;
};

// A new key and new tokens, which are stored nowhere.
absl::StatusOr<Identity> MakeIdentity();

// Reads server.credentials, which is made if it is not there, applies `options`, and brings
// client.credentials and worker.credentials into line with it. A refusal changes no file. Safe
// beside a running server, which keeps the identity that it started with.
absl::StatusOr<Identity> EstablishIdentity(const std::filesystem::path& state_directory,
                                           const IdentityOptions& options = {});

}  // namespace talweg
