#include "server/access/identity.h"

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rpc/token.h"
#include "server/access/state_lock.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<Identity> ReadIdentity(const fs::path& path) {
  ASSIGN_OR_RETURN(Secrets stored, ReadSecrets(path, {"PRIVATE KEY", "CERTIFICATE", "server-name",
                                                      "client-token", "worker-token"}));
  if (stored["client-token"] == stored["worker-token"]) {
    return absl::FailedPreconditionError(
        fmt::format("{} gives both roles the same token", Printable(path.native())));
  }
  return Identity{.key = {stored["PRIVATE KEY"], stored["CERTIFICATE"], stored["server-name"]},
                  .client_token = stored["client-token"],
                  .worker_token = stored["worker-token"]};
}

// One file holds all of it, so a crash cannot leave half an identity.
absl::Status WriteIdentity(const fs::path& path, const Identity& identity) {
  return WriteSecrets(path, {{"PRIVATE KEY", identity.key.private_key},
                             {"CERTIFICATE", identity.key.chain},
                             {"server-name", identity.key.name},
                             {"client-token", identity.client_token},
                             {"worker-token", identity.worker_token}});
}

// Applies the options to what `path` holds, and checks the result.
absl::StatusOr<Identity> Amend(Identity identity, const IdentityOptions& options,
                               const fs::path& path) {
  if (options.tls) {
    ASSIGN_OR_RETURN(identity.key, ImportCertifiedKey(*options.tls, identity.key));
  }
  for (const Role role : options.new_tokens) {
    std::string& token = role == Role::kClient ? identity.client_token : identity.worker_token;
    ASSIGN_OR_RETURN(token, MakeToken());
  }
  const absl::StatusOr<std::chrono::sys_seconds> until = ValidUntil(identity.key);
  if (!until.ok()) {
    return absl::FailedPreconditionError(
        fmt::format("{}: {}", Printable(path.native()), MessageOf(until.status())));
  }
  identity.valid_until = *until;
  return identity;
}

absl::StatusOr<Identity> BorrowIdentity(const IdentityOptions& options) {
  ASSIGN_OR_RETURN(const Identity stored, ReadIdentity(options.file));
  ASSIGN_OR_RETURN(Identity identity, Amend(stored, options, options.file));
  if (identity.key.Root() == stored.key.Root() && identity.key.name == stored.key.name) {
    return identity;
  }
  return absl::FailedPreconditionError(
      fmt::format("--tls-cert has another root or name than {}, so peers would refuse it; make "
                  "new credentials with --init --tls-cert",
                  Printable(options.file.native())));
}

}  // namespace

absl::StatusOr<Identity> MakeIdentity() {
  Identity identity;
  ASSIGN_OR_RETURN(identity.key, MakeCertifiedKey());
  ASSIGN_OR_RETURN(identity.client_token, MakeToken());
  ASSIGN_OR_RETURN(identity.worker_token, MakeToken());
  return identity;
}

absl::StatusOr<Identity> EstablishIdentity(const fs::path& state_directory,
                                           const IdentityOptions& options) {
  if (!options.file.empty()) return BorrowIdentity(options);
  ASSIGN_OR_RETURN(const StateLock lock, StateLock::ForCredentials(state_directory));
  const fs::path path = state_directory / "server.credentials";
  absl::StatusOr<Identity> stored = ReadIdentity(path);
  if (absl::IsNotFound(stored.status())) stored = MakeIdentity();
  RETURN_IF_ERROR(stored.status());
  ASSIGN_OR_RETURN(Identity identity, Amend(*stored, options, path));
  RETURN_IF_ERROR(WriteIdentity(path, identity));
  for (const Role role : {Role::kClient, Role::kWorker}) {
    RETURN_IF_ERROR(WriteCredentials(CredentialsPath(state_directory, role), identity.For(role)));
  }
  return identity;
}

}  // namespace talweg
