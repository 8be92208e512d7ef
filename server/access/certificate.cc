#include "server/access/certificate.h"

#include <arpa/inet.h>
#include <fmt/chrono.h>
#include <openssl/bn.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <memory>
#include <vector>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rpc/credentials.h"

namespace talweg {
namespace {

// Peers trust a self-made certificate alone, so a check of the real host name would add nothing.
constexpr const char* kCertifiedName = "talweg";

template <class T, class Result>
auto Own(T* object, Result (*free)(T*)) {
  return std::unique_ptr<T, Result (*)(T*)>(object, free);
}

bool AddExtension(X509* certificate, int kind, const std::string& value) {
  const auto extension =
      Own(X509V3_EXT_conf_nid(nullptr, nullptr, kind, value.c_str()), X509_EXTENSION_free);
  return extension && X509_add_ext(certificate, extension.get(), -1);
}

bool Certify(X509* certificate, EVP_PKEY* key) {
  const auto serial = Own(BN_new(), BN_free);
  X509_NAME* name = X509_get_subject_name(certificate);
  // Peers pin the certificate, so an expiry could only stop a working cluster. The last date is
  // RFC 5280's way to say never.
  return X509_set_version(certificate, X509_VERSION_3) && serial &&
         BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
         BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) &&
         ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), "20000101000000Z") &&
         ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), "99991231235959Z") &&
         X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                                    reinterpret_cast<const unsigned char*>(kCertifiedName), -1, -1,
                                    0) &&
         X509_set_issuer_name(certificate, name) && X509_set_pubkey(certificate, key) &&
         // Trusting this certificate must not mean trusting others that its key signs.
         AddExtension(certificate, NID_basic_constraints, "critical,CA:FALSE") &&
         AddExtension(certificate, NID_subject_alt_name,
                      fmt::format("DNS:{},DNS:localhost,IP:127.0.0.1,IP:::1", kCertifiedName)) &&
         X509_sign(certificate, key, EVP_sha256()) > 0;
}

using Key = std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)>;
using Certificate = std::unique_ptr<X509, void (*)(X509*)>;
using Certificates = std::vector<Certificate>;

template <class... Args>
absl::Status Unfit(fmt::format_string<Args...> format, Args&&... args) {
  return absl::FailedPreconditionError(fmt::format(format, std::forward<Args>(args)...));
}

auto MemoryFile(const std::string& content = "") {
  auto file = Own(BIO_new(BIO_s_mem()), BIO_free);
  BIO_write(file.get(), content.data(), static_cast<int>(content.size()));
  return file;
}

std::string TextOf(BIO* memory) {
  char* text = nullptr;
  const size_t size = BIO_get_mem_data(memory, &text);
  return {text, size};
}

CertifiedKey InPem(const Key& key, const Certificates& chain, std::string name) {
  const auto key_text = MemoryFile();
  const auto chain_text = MemoryFile();
  PEM_write_bio_PrivateKey(key_text.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  for (const Certificate& link : chain) PEM_write_bio_X509(chain_text.get(), link.get());
  return {TextOf(key_text.get()), TextOf(chain_text.get()), std::move(name)};
}

// Without this, OpenSSL would ask on the terminal.
int NoPassword(char*, int, int, void*) { return -1; }

// Null if there is none.
Key ParseKey(const std::string& pem) {
  Key key(PEM_read_bio_PrivateKey(MemoryFile(pem).get(), nullptr, NoPassword, nullptr),
          EVP_PKEY_free);
  ERR_clear_error();
  return key;
}

Certificates ParseCertificates(const std::string& pem) {
  const auto file = MemoryFile(pem);
  Certificates certificates;
  while (X509* next = PEM_read_bio_X509(file.get(), nullptr, NoPassword, nullptr)) {
    certificates.emplace_back(next, X509_free);
  }
  ERR_clear_error();
  return certificates;
}

absl::StatusOr<Certificates> ReadCertificates(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadSecretText(path));
  Certificates certificates = ParseCertificates(text);
  if (certificates.empty()) return Unfit("{} has no certificate in PEM", Printable(path.native()));
  return certificates;
}

std::tm DateOf(const ASN1_TIME* time) {
  std::tm date{};
  ASN1_TIME_to_tm(time, &date);
  return date;
}

absl::Status WhyRefused(X509_STORE_CTX* check) {
  const int error = X509_STORE_CTX_get_error(check);
  const X509* culprit = X509_STORE_CTX_get_current_cert(check);
  const char* which =
      X509_STORE_CTX_get_error_depth(check) == 0 ? "the certificate" : "an issuer's certificate";
  switch (error) {
    case X509_V_ERR_CERT_HAS_EXPIRED:
      return Unfit("{} expired on {:%F %T} UTC; give a new one with --tls-cert and --tls-key",
                   which, DateOf(X509_get0_notAfter(culprit)));
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return Unfit("{} is not valid before {:%F %T} UTC", which,
                   DateOf(X509_get0_notBefore(culprit)));
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
      return Unfit(
          "the certificate leads to no known root: put any intermediates after it, and name the "
          "root with --tls-ca");
    default:
      return Unfit("peers would refuse {}: {}", which, X509_verify_cert_error_string(error));
  }
}

// The path from the first of `offered` to one of `roots`, as a TLS client finds it.
absl::StatusOr<Certificates> PathToRoot(const Certificates& offered, const Certificates& roots) {
  const auto trusted = Own(X509_STORE_new(), X509_STORE_free);
  for (const Certificate& root : roots) X509_STORE_add_cert(trusted.get(), root.get());
  const auto others = Own(sk_X509_new_null(), +[](STACK_OF(X509) * stack) { sk_X509_free(stack); });
  for (const Certificate& other : offered) sk_X509_push(others.get(), other.get());

  const auto check = Own(X509_STORE_CTX_new(), X509_STORE_CTX_free);
  if (!X509_STORE_CTX_init(check.get(), trusted.get(), offered.front().get(), others.get())) {
    return absl::InternalError("cannot check a certificate");
  }
  X509_STORE_CTX_set_purpose(check.get(), X509_PURPOSE_SSL_SERVER);
  // Debian's level for TLS: no RSA under 2048 bits, and no SHA-1.
  X509_VERIFY_PARAM_set_auth_level(X509_STORE_CTX_get0_param(check.get()), 2);
  if (X509_verify_cert(check.get()) != 1) return WhyRefused(check.get());

  const STACK_OF(X509)* found = X509_STORE_CTX_get0_chain(check.get());
  Certificates path;
  path.reserve(sk_X509_num(found));
  for (int i = 0; i < sk_X509_num(found); ++i) {
    path.emplace_back(X509_dup(sk_X509_value(found, i)), X509_free);
  }
  return path;
}

bool HasName(X509* certificate, const std::string& name) {
  constexpr int kAsGrpc =
      X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS;
  // To OpenSSL a leading dot means any name in that domain.
  if (name.empty() || name.starts_with('.') || name.starts_with('*')) return false;
  return X509_check_host(certificate, name.data(), name.size(), kAsGrpc, nullptr) == 1 ||
         X509_check_ip_asc(certificate, name.c_str(), 0) == 1;
}

// The first DNS name or IP address that is no wildcard, or else nothing.
std::string FirstName(X509* certificate) {
  const auto names = Own(static_cast<GENERAL_NAMES*>(
                             X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)),
                         GENERAL_NAMES_free);
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    int kind = 0;
    const auto* value = static_cast<const ASN1_STRING*>(
        GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(names.get(), i), &kind));
    if (kind != GEN_DNS && kind != GEN_IPADD) continue;
    std::string name(reinterpret_cast<const char*>(ASN1_STRING_get0_data(value)),
                     ASN1_STRING_length(value));
    if (kind == GEN_IPADD && (name.size() == 4 || name.size() == 16)) {
      std::array<char, INET6_ADDRSTRLEN> text{};
      name =
          inet_ntop(name.size() == 4 ? AF_INET : AF_INET6, name.data(), text.data(), text.size());
    }
    if (Printable(name) == name && HasName(certificate, name)) return name;
  }
  return "";
}

}  // namespace

std::string CertifiedKey::Root() const { return chain.substr(chain.rfind("-----BEGIN ")); }

absl::StatusOr<CertifiedKey> MakeCertifiedKey() {
  const Key key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  Certificates chain;
  X509* certificate = chain.emplace_back(X509_new(), X509_free).get();
  if (key && certificate && Certify(certificate, key.get())) {
    return InPem(key, chain, kCertifiedName);
  }
  return absl::InternalError(
      fmt::format("cannot make a certificate: {}", ERR_error_string(ERR_get_error(), nullptr)));
}

absl::StatusOr<CertifiedKey> ImportCertifiedKey(const TlsFiles& files,
                                                const CertifiedKey& current) {
  const std::string place = Printable(files.certificate.native());
  ASSIGN_OR_RETURN(const Certificates offered, ReadCertificates(files.certificate));
  X509* own = offered.front().get();
  ASSIGN_OR_RETURN(const std::string key_text, ReadSecretText(files.key));
  const Key key = ParseKey(key_text);
  if (!key) {
    return Unfit("{} has no private key in PEM, or needs a password",
                 Printable(files.key.native()));
  }
  if (EVP_PKEY_eq(X509_get0_pubkey(own), key.get()) != 1) {
    return Unfit("{} is not the key of the first certificate in {}", Printable(files.key.native()),
                 place);
  }

  Certificates roots = ParseCertificates(current.Root());
  if (!files.roots.empty()) {
    ASSIGN_OR_RETURN(roots, ReadCertificates(files.roots));
  } else {
    for (const Certificate& link : offered) {
      if (X509_self_signed(link.get(), 0) == 1) roots.emplace_back(X509_dup(link.get()), X509_free);
    }
  }
  const absl::StatusOr<Certificates> path = PathToRoot(offered, roots);
  if (!path.ok()) return Unfit("{}: {}", place, MessageOf(path.status()));

  CertifiedKey imported = InPem(key, *path, files.name);
  if (imported.name.empty()) {
    const bool renewed = imported.Root() == current.Root() && HasName(own, current.name);
    imported.name = renewed ? current.name : FirstName(own);
  }
  if (imported.name.empty()) {
    return Unfit("{} has no subject alternative name, or only wildcards, which need --tls-name",
                 place);
  }
  if (!HasName(own, imported.name)) {
    return Unfit("{} is not a certificate for {}", place, Quoted(imported.name));
  }
  return imported;
}

absl::StatusOr<std::chrono::sys_seconds> ValidUntil(const CertifiedKey& key) {
  const Certificates chain = ParseCertificates(key.chain);
  const Key private_key = ParseKey(key.private_key);
  if (chain.empty() || !private_key || !HasName(chain.front().get(), key.name) ||
      EVP_PKEY_eq(X509_get0_pubkey(chain.front().get()), private_key.get()) != 1) {
    return Unfit("the key, the certificate or the name is damaged");
  }
  ASSIGN_OR_RETURN(const Certificates path, PathToRoot(chain, ParseCertificates(key.Root())));
  auto until = std::chrono::sys_seconds::max();
  for (const Certificate& link : path) {
    std::tm end = DateOf(X509_get0_notAfter(link.get()));
    until = std::min(until, std::chrono::sys_seconds(std::chrono::seconds(timegm(&end))));
  }
  return until;
}

}  // namespace talweg
