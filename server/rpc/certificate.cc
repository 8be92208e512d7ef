#include "server/rpc/certificate.h"

#include <openssl/bn.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>

#include "common/base/status.h"
#include "common/rpc/credentials.h"

namespace talweg {
namespace {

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

std::string TextOf(BIO* memory) {
  char* text = nullptr;
  const size_t size = BIO_get_mem_data(memory, &text);
  return {text, size};
}

}  // namespace

absl::StatusOr<CertifiedKey> MakeCertifiedKey() {
  const auto key = Own(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const auto certificate = Own(X509_new(), X509_free);
  const auto key_text = Own(BIO_new(BIO_s_mem()), BIO_free);
  const auto certificate_text = Own(BIO_new(BIO_s_mem()), BIO_free);
  if (key && certificate && key_text && certificate_text && Certify(certificate.get(), key.get()) &&
      PEM_write_bio_PrivateKey(key_text.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) &&
      PEM_write_bio_X509(certificate_text.get(), certificate.get())) {
    return CertifiedKey{TextOf(key_text.get()), TextOf(certificate_text.get())};
  }
  return absl::InternalError(
      fmt::format("cannot make a certificate: {}", ERR_error_string(ERR_get_error(), nullptr)));
}

}  // namespace talweg
