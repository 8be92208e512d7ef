#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace talweg {

enum class Role { kClient, kWorker };

std::string_view NameOf(Role role);

// $XDG_STATE_HOME/talweg, or ~/.local/state/talweg.
std::filesystem::path DefaultStateDirectory();

std::filesystem::path CredentialsPath(const std::filesystem::path& state_directory, Role role);

// A file of keys or certificates. NotFound if it is not there.
absl::StatusOr<std::string> ReadSecretText(const std::filesystem::path& path);

// Named secrets as text: "name: value" lines and PEM blocks, the latter joined under their label.
// Other TLS tools skip what is outside the blocks, so they take such a file as it is.
using Secrets = std::map<std::string, std::string>;

// Fails unless the file holds all of `needed`. No error quotes what it holds.
absl::StatusOr<Secrets> ReadSecrets(const std::filesystem::path& path,
                                    const std::vector<std::string>& needed);
// For the owner's eyes only. A file that is already right is left alone, so it may be read-only.
absl::Status WriteSecrets(const std::filesystem::path& path, const Secrets& secrets);

// What a client or a worker needs to trust a server and be let in.
struct Credentials {
  std::string certificate;  // The only root to trust, in PEM.
  std::string token;
  std::string server_name;  // What the server's certificate must name, whatever is dialled.
};

absl::StatusOr<Credentials> ReadCredentials(const std::filesystem::path& path);
absl::Status WriteCredentials(const std::filesystem::path& path, const Credentials& credentials);

}  // namespace talweg
