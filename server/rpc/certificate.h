#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace talweg {

// Both in PEM.
struct CertifiedKey {
  std::string private_key;
  std::string certificate;
};

// A new P-256 key with a self-signed certificate for kCertifiedName and for the loopback names.
absl::StatusOr<CertifiedKey> MakeCertifiedKey();

}  // namespace talweg
