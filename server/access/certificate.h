#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include "absl/status/statusor.h"

namespace talweg {

struct CertifiedKey {
  // The last certificate of the chain, which is all that peers trust.
  std::string Root() const;

  std::string private_key;  // PEM.
  std::string chain;        // PEM, from the server's certificate to a self-signed one.
  std::string name;         // The name in the certificate that peers ask for.
};

// A new P-256 key with a self-signed certificate for "talweg" and for the loopback names.
absl::StatusOr<CertifiedKey> MakeCertifiedKey();

// An operator's own key and certificate, as PEM files.
struct TlsFiles {
  std::filesystem::path certificate;  // The server's first, then any intermediates.
  std::filesystem::path key;
  std::filesystem::path roots;  // May be empty if the root is in `certificate`, or is unchanged.
  std::string name;             // May be empty.
};

// Checks the files as a peer would. Under the root of `current`, its name is kept if the new
// certificate has it, so that a renewal leaves the peers' credentials valid.
absl::StatusOr<CertifiedKey> ImportCertifiedKey(const TlsFiles& files, const CertifiedKey& current);

// The earliest expiry in the chain. Fails if peers would refuse it today.
absl::StatusOr<std::chrono::sys_seconds> ValidUntil(const CertifiedKey& key);

}  // namespace talweg
