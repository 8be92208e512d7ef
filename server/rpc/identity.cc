#include "server/rpc/identity.h"

#include <openssl/rand.h>

#include <array>

#include "absl/strings/escaping.h"
#include "common/base/status.h"
#include "server/rpc/state_lock.h"

namespace talweg {
namespace {

absl::StatusOr<std::string> MakeToken() {
  std::array<char, 32> bytes{};
  if (RAND_priv_bytes(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size()) != 1) {
    return absl::InternalError("cannot make a token: no source of randomness");
  }
  return absl::BytesToHexString({bytes.data(), bytes.size()});
}

// One file holds all of it, so a crash cannot leave half an identity.
absl::StatusOr<Identity> ReadOrMake(const std::filesystem::path& path) {
  absl::StatusOr<Secrets> stored =
      ReadSecrets(path, {"PRIVATE KEY", "CERTIFICATE", "client-token", "worker-token"});
  if (stored.ok()) {
    return Identity{.key = {stored->at("PRIVATE KEY"), stored->at("CERTIFICATE")},
                    .client_token = stored->at("client-token"),
                    .worker_token = stored->at("worker-token")};
  }
  if (!absl::IsNotFound(stored.status())) return stored.status();
  ASSIGN_OR_RETURN(Identity identity, MakeIdentity());
  RETURN_IF_ERROR(WriteSecrets(path, {{"PRIVATE KEY", identity.key.private_key},
                                      {"CERTIFICATE", identity.key.certificate},
                                      {"client-token", identity.client_token},
                                      {"worker-token", identity.worker_token}}));
  return identity;
}

}  // namespace

absl::StatusOr<Identity> MakeIdentity() {
  Identity identity;
  ASSIGN_OR_RETURN(identity.key, MakeCertifiedKey());
  ASSIGN_OR_RETURN(identity.client_token, MakeToken());
  ASSIGN_OR_RETURN(identity.worker_token, MakeToken());
  return identity;
}

absl::StatusOr<Identity> EstablishIdentity(const std::filesystem::path& state_directory) {
  ASSIGN_OR_RETURN(const StateLock lock, StateLock::ForCredentials(state_directory));
  ASSIGN_OR_RETURN(Identity identity, ReadOrMake(state_directory / "server.credentials"));
  for (const Role role : {Role::kClient, Role::kWorker}) {
    RETURN_IF_ERROR(WriteCredentials(CredentialsPath(state_directory, role), identity.For(role)));
  }
  return identity;
}

}  // namespace talweg
