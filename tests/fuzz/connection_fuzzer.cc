#include "common/rpc/address.h"
#include "common/rpc/credentials.h"
#include "tests/fuzz/fuzz_support.h"

namespace talweg {

// Takes the input as an address, and as a file of credentials.
void Fuzz(std::string_view input) {
  const absl::StatusOr<Address> address = ParseAddress(input);
  RequireClean(address.status());
  if (address.ok()) {
    const absl::StatusOr<Address> again = ParseAddress(address->ToString());
    Require(again.ok() && again->host == address->host && again->port == address->port,
            "an address reads back as it was");
  }
  ReadCredentials(InputFile(input).path()).IgnoreError();
}

}  // namespace talweg
