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

// A name in every server's certificate. Peers ask for it whatever they dial: they trust that one
// certificate alone, so a check of the real host name would add nothing.
inline constexpr const char* kCertifiedName = "talweg";

// $XDG_STATE_HOME/talweg, or ~/.local/state/talweg.
std::filesystem::path DefaultStateDirectory();

std::filesystem::path CredentialsPath(const std::filesystem::path& state_directory, Role role);

// Named secrets as text: "name: value" lines and PEM blocks, the latter named by their label.
// Other TLS tools skip what is outside the blocks, so they take such a file as it is.
using Secrets = std::map<std::string, std::string>;

// Fails unless the file holds all of `needed`. No error quotes what it holds.
absl::StatusOr<Secrets> ReadSecrets(const std::filesystem::path& path,
                                    const std::vector<std::string>& needed);
// For the owner's eyes only. A file that is already right is left alone, so it may be read-only.
absl::Status WriteSecrets(const std::filesystem::path& path, const Secrets& secrets);

// What a client or a worker needs to trust a server and be let in.
struct Credentials {
  std::string certificate;  // PEM.
  std::string token;
};

absl::StatusOr<Credentials> ReadCredentials(const std::filesystem::path& path);
absl::Status WriteCredentials(const std::filesystem::path& path, const Credentials& credentials);

}  // namespace talweg
