#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace talweg {

// Where a server listens, or is dialled. The default reaches no further than this machine.
struct Address {
  std::string ToString() const;

  std::string host = "127.0.0.1";  // An IPv6 address keeps its brackets.
  int port = 7070;
};

// Reads HOST:PORT, or HOST for the default port.
absl::StatusOr<Address> ParseAddress(std::string_view text);

}  // namespace talweg
