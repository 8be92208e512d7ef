#include "common/rpc/credentials.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/atomic_file.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFormatKey = "talweg-credentials";
constexpr const char* kFormatVersion = "1";
constexpr const char* kPemStart = "-----BEGIN ";
// A system's whole bundle of roots is a quarter of this.
constexpr size_t kMostBytes = 1 << 20;

// Files get pasted and mailed, so a byte-order mark, indentation and either line end are fine.
Secrets Parse(const std::string& text) {
  Secrets secrets;
  std::string label;
  std::string block;
  for (absl::string_view line : absl::StrSplit(absl::StripPrefix(text, "\xEF\xBB\xBF"), '\n')) {
    line = absl::StripAsciiWhitespace(line);
    if (line.empty()) continue;
    if (absl::StartsWith(line, kPemStart)) {
      label = std::string(absl::StripSuffix(absl::StripPrefix(line, kPemStart), "-----"));
      block.clear();
    }
    if (label.empty()) {
      secrets.insert(std::pair<std::string, std::string>(absl::StrSplit(line, ": ")));
      continue;
    }
    block += std::string(line) + '\n';
    if (absl::StartsWith(line, "-----END ")) secrets[std::exchange(label, "")] += block;
  }
  return secrets;
}

}  // namespace

std::string_view NameOf(Role role) { return role == Role::kClient ? "client" : "worker"; }

fs::path DefaultStateDirectory() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return fs::path(value == nullptr ? "" : value);
  };
  // The XDG specification says to ignore a relative path.
  const fs::path state = variable("XDG_STATE_HOME");
  return (state.is_absolute() ? state : variable("HOME") / ".local/state") / "talweg";
}

fs::path CredentialsPath(const fs::path& state_directory, Role role) {
  return state_directory / fmt::format("{}.credentials", NameOf(role));
}

absl::StatusOr<std::string> ReadSecretText(const fs::path& path) {
  const auto unreadable = [&](int error) {
    return absl::Status(
        error == ENOENT ? absl::StatusCode::kNotFound : absl::StatusCode::kFailedPrecondition,
        fmt::format("cannot read {}: {}", Printable(path.native()),
                    std::generic_category().message(error)));
  };
  std::ifstream file(path, std::ios::binary);
  if (!file.is_open()) return unreadable(errno);
  std::string text;
  for (std::array<char, 4096> part{}; file; text.append(part.data(), file.gcount())) {
    if (text.size() > kMostBytes) return unreadable(EFBIG);
    if (file.read(part.data(), part.size()).bad()) return unreadable(errno);
  }
  return text;
}

absl::StatusOr<Secrets> ReadSecrets(const fs::path& path, const std::vector<std::string>& needed) {
  ASSIGN_OR_RETURN(const std::string text, ReadSecretText(path));
  const auto unusable = [&](const std::string& cause) {
    return absl::FailedPreconditionError(fmt::format("{} {}", Printable(path.native()), cause));
  };
  Secrets secrets = Parse(text);
  if (!secrets.contains(kFormatKey)) return unusable("is not a talweg credentials file");
  if (secrets[kFormatKey] != kFormatVersion) return unusable("needs a newer version of talweg");
  for (const std::string& name : needed) {
    if (secrets[name].empty()) return unusable("has no " + absl::AsciiStrToLower(name));
  }
  return secrets;
}

absl::Status WriteSecrets(const fs::path& path, const Secrets& secrets) {
  std::string text = fmt::format("{}: {}\n", kFormatKey, kFormatVersion);
  std::string blocks;
  for (const auto& [name, value] : secrets) {
    if (value.starts_with(kPemStart)) {
      blocks += value;
    } else {
      text += fmt::format("{}: {}\n", name, value);
    }
  }
  text += blocks;
  if (ReadSecretText(path).value_or("") == text) return absl::OkStatus();
  return WriteAtomically(path, [&](AppendBytes append) { return append(text); }, 0600);
}

absl::StatusOr<Credentials> ReadCredentials(const fs::path& path) {
  ASSIGN_OR_RETURN(Secrets secrets, ReadSecrets(path, {"CERTIFICATE", "token", "server-name"}));
  // These go into headers.
  for (const char* name : {"token", "server-name"}) {
    if (!std::ranges::all_of(secrets[name], absl::ascii_isgraph)) {
      return absl::FailedPreconditionError(
          fmt::format("the {} in {} is damaged", name, Printable(path.native())));
    }
  }
  return Credentials{.certificate = secrets["CERTIFICATE"],
                     .token = secrets["token"],
                     .server_name = secrets["server-name"]};
}

absl::Status WriteCredentials(const fs::path& path, const Credentials& credentials) {
  return WriteSecrets(path, {{"CERTIFICATE", credentials.certificate},
                             {"token", credentials.token},
                             {"server-name", credentials.server_name}});
}

}  // namespace talweg
