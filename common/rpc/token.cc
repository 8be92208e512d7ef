#include "common/rpc/token.h"

#include <openssl/rand.h>

#include <array>

#include "absl/strings/escaping.h"

namespace talweg {

absl::StatusOr<std::string> MakeToken() {
  std::array<char, 32> bytes{};
  if (RAND_priv_bytes(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size()) != 1) {
    return absl::InternalError("cannot make a token: no source of randomness");
  }
  return absl::BytesToHexString({bytes.data(), bytes.size()});
}

}  // namespace talweg
