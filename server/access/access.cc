#include "server/access/access.h"

#include <fmt/core.h>
#include <grpcpp/security/auth_metadata_processor.h>
#include <grpcpp/security/server_credentials.h>
#include <openssl/crypto.h>

#include <string_view>
#include <utility>

#include "absl/strings/match.h"

namespace talweg {
namespace {

class TokenCheck final : public grpc::AuthMetadataProcessor {
 public:
  explicit TokenCheck(Identity identity) : identity_(std::move(identity)) {}

  bool IsBlocking() const override { return false; }

  grpc::Status Process(const InputMetadata& metadata, grpc::AuthContext* /*connection*/,
                       OutputMetadata* /*consumed*/, OutputMetadata* /*response*/) override {
    const std::string_view method = Value(metadata, ":path");
    if (method.starts_with("/grpc.health.v1.Health/")) return grpc::Status::OK;
    const bool for_workers = method.starts_with("/talweg.internal.");
    const Role needed = for_workers ? Role::kWorker : Role::kClient;
    const Role other = for_workers ? Role::kClient : Role::kWorker;

    constexpr std::string_view kScheme = "Bearer ";
    const std::string_view header = Value(metadata, "authorization");
    if (!absl::StartsWithIgnoreCase({header.data(), header.size()},
                                    {kScheme.data(), kScheme.size()})) {
      return {grpc::UNAUTHENTICATED, "the call has no 'authorization: Bearer TOKEN'"};
    }
    const std::string_view token = header.substr(kScheme.size());
    if (IsTokenOf(needed, token)) return grpc::Status::OK;
    if (!IsTokenOf(other, token)) return {grpc::UNAUTHENTICATED, "the token is wrong"};
    return {grpc::PERMISSION_DENIED,
            fmt::format("the token is a {}'s; this call needs the one in {}.credentials",
                        NameOf(other), NameOf(needed))};
  }

 private:
  // Empty unless there is exactly one.
  static std::string_view Value(const InputMetadata& metadata, const char* key) {
    if (metadata.count(key) != 1) return {};
    const grpc::string_ref value = metadata.find(key)->second;
    return {value.data(), value.size()};
  }

  // The time taken tells nothing about the token but its length.
  bool IsTokenOf(Role role, std::string_view token) const {
    const std::string& right = identity_.TokenOf(role);
    return token.size() == right.size() &&
           CRYPTO_memcmp(token.data(), right.data(), right.size()) == 0;
  }

  const Identity identity_;
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> GuardedPort(const Identity& identity) {
  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs.push_back({identity.key.private_key, identity.key.chain});
  std::shared_ptr<grpc::ServerCredentials> port = grpc::SslServerCredentials(tls);
  port->SetAuthMetadataProcessor(std::make_shared<TokenCheck>(identity));
  return port;
}

}  // namespace talweg
