// An operator's own certificate. The openssl program stands in for their authority.

#include <fmt/core.h>

#include <filesystem>

#include "common/rpc/credentials.h"
#include "tests/operations/daemons.h"
#include "tests/support/status_matchers.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

constexpr const char* kAuthority = "basicConstraints=critical,CA:TRUE";
constexpr const char* kHub = "subjectAltName=DNS:hub.example";

struct CertificateRequest {
  std::string extensions = kHub;
  std::string issuer = "middle";  // Empty for self-signed.
  int days = 30;
  std::string key = "ec -pkeyopt ec_paramgen_curve:P-256";
};

class OwnCertificate : public Daemons {
 protected:
  OwnCertificate() {
    Issue("root", {.extensions = kAuthority, .issuer = ""});
    Issue("middle", {.extensions = kAuthority, .issuer = "root"});
    Issue("hub", {});
  }

  void Shell(const std::string& script) const {
    EXPECT_THAT(RunProcess({"sh", "-ec", script}, options), ExitsWell());
  }

  // Writes NAME.key, NAME.pem, and NAME.chain with the intermediate.
  void Issue(const std::string& name, const CertificateRequest& request) const {
    home.Write("extensions", request.extensions + "\n");
    const std::string signer = request.issuer.empty()
                                   ? fmt::format("-key {}.key", name)
                                   : fmt::format("-CA {0}.pem -CAkey {0}.key", request.issuer);
    Shell(fmt::format(
        "openssl req -newkey {1} -noenc -keyout {0}.key -subj /CN={0} -out request\n"
        "openssl x509 -req -in request {2} -days {3} -extfile extensions -out {0}.pem\n"
        "cat {0}.pem {4} >{0}.chain",
        name, request.key, signer, request.days, request.issuer == "middle" ? "middle.pem" : ""));
  }

  static Words Flags(const std::string& name, Words more = {"--tls-ca", "root.pem"}) {
    more.insert(more.end(), {"--tls-cert", name + ".chain", "--tls-key", name + ".key"});
    return more;
  }

  ProcessResult Init(Words flags) const {
    flags.emplace_back("--init");
    return RunServer(flags);
  }

  Credentials ForClients() const {
    return Must(ReadCredentials(home.Path("talweg/client.credentials")));
  }

  // The certificate that the server presents, as another TLS client sees and verifies it.
  std::string Presented() const {
    const ProcessResult result =
        RunProcess({"openssl", "s_client", "-connect", address, "-alpn", "h2", "-CAfile",
                    "root.pem", "-verify_return_error", "-verify_hostname", "hub.example"},
                   options);
    EXPECT_THAT(result.out, HasSubstr("Verification: OK"));
    return result.out;
  }
};

TEST_F(OwnCertificate, GivesPeersTheRootAndTheName) {
  RestartServer(Flags("hub"));
  EXPECT_EQ(ForClients().certificate, home.Read("root.pem"));
  EXPECT_EQ(ForClients().server_name, "hub.example");
  EXPECT_THAT(Presented(), HasSubstr(home.Read("hub.pem")));
  const auto worker = StartWorker();
  ExpectToTrain();

  RestartServer();
  EXPECT_THAT(Presented(), HasSubstr(home.Read("hub.pem")));
}

TEST_F(OwnCertificate, MayBeOfAnyUsualKind) {
  Issue("rsa", {.key = "rsa:2048"});
  Shell("openssl rsa -in rsa.key -traditional -out rsa.key");
  Issue("p384", {.key = "ec -pkeyopt ec_paramgen_curve:P-384"});
  Issue("self", {.issuer = ""});
  Issue("v4", {.extensions = "subjectAltName=IP:192.0.2.7"});
  Issue("v6", {.extensions = "subjectAltName=IP:2001:db8::7"});
  Issue("wild", {.extensions = "subjectAltName=DNS:*.lab.example"});
  Shell("cat hub.key hub.chain root.pem | sed 's/$/\\r/' >all.chain; cp all.chain all.key");
  const std::vector<std::pair<Words, std::string>> cases = {
      {Flags("all", {}), "hub.example"},
      {Flags("rsa"), "hub.example"},
      {Flags("p384"), "hub.example"},
      {Flags("self", {}), "hub.example"},
      {Flags("v4"), "192.0.2.7"},
      {Flags("v6"), "2001:db8::7"},
      {Flags("wild", {"--tls-name", "a.lab.example"}), "a.lab.example"}};
  for (const auto& [flags, name] : cases) {
    SCOPED_TRACE(flags.back());
    RestartServer(flags);
    EXPECT_EQ(ForClients().server_name, name);
    EXPECT_THAT(Talweg({"jobs"}), ExitsWell());
  }
}

TEST_F(OwnCertificate, IsRenewedWithoutNewCredentials) {
  RestartServer(Flags("hub"));
  const std::string before = home.Read("talweg/worker.credentials");
  const auto worker = StartWorker();
  worker->AwaitErrorLine("joined the server");

  Issue("next", {.extensions = "subjectAltName=DNS:a.example,DNS:hub.example", .days = 60});
  RestartServer(Flags("next", {}));
  EXPECT_THAT(Presented(), HasSubstr(home.Read("next.pem")));
  EXPECT_EQ(home.Read("talweg/worker.credentials"), before);
  ExpectToTrain();
}

TEST_F(OwnCertificate, OfAnotherHostUnderTheSameRootIsNotTrusted) {
  ASSERT_THAT(Init(Flags("hub")), ExitsWell());
  Issue("other", {.extensions = "subjectAltName=DNS:other.example,IP:127.0.0.1"});
  RestartServer(Flags("other", {"--tls-ca", "root.pem", "--state-dir", "elsewhere"}));
  EXPECT_THAT(Talweg({"jobs"}), ExitsWith(1, "is from another server"));
}

TEST_F(OwnCertificate, IsRefusedWithTheCauseAndChangesNothing) {
  ASSERT_THAT(Init({}), ExitsWell());
  const std::string before = home.Read("talweg/server.credentials");
  const auto refused = [&](const Words& flags, const std::string& cause) {
    EXPECT_THAT(Init(flags), ExitsWith(1, cause));
    EXPECT_EQ(home.Read("talweg/server.credentials"), before);
  };
  const auto files = [](const char* certificate, const char* key) {
    return Words{"--tls-cert", certificate, "--tls-key", key, "--tls-ca", "root.pem"};
  };
  refused(files("hub.chain", "root.key"),
          "root.key is not the key of the first certificate in hub");
  refused(files("hub.key", "hub.key"), "hub.key has no certificate");
  refused(files("hub.chain", "hub.pem"), "hub.pem has no private key");
  refused(files("absent", "hub.key"), "absent: No such file");
  refused(files("/dev/zero", "hub.key"), "File too large");
  refused(files("hub.pem", "hub.key"), "hub.pem: the certificate leads to no known root");
  refused(Flags("hub", {}), "name the root with --tls-ca");
  refused(Flags("hub", {"--tls-ca", "root.pem", "--tls-name", "x"}), "not a certificate for 'x'");
  Shell("openssl pkey -in hub.key -aes128 -passout pass:word -out locked.key");
  refused(files("hub.chain", "locked.key"), "needs a password");

  const std::vector<std::pair<CertificateRequest, std::string>> unfit = {
      {{.days = 0}, "unfit.chain: the certificate expired on 20"},
      {{.key = "rsa:1024"}, "key too weak"},
      {{.extensions = "subjectAltName=DNS:*.lab.example"}, "need --tls-name"},
      {{.extensions = "basicConstraints=CA:FALSE"}, "no subject alternative name"},
      {{.extensions = std::string(kHub) + "\nextendedKeyUsage=clientAuth"}, "certificate purpose"}};
  for (const auto& [request, cause] : unfit) {
    Issue("unfit", request);
    refused(Flags("unfit"), cause);
  }
  EXPECT_THAT(Init({"--tls-cert", "hub.chain"}), ExitsWith(2, "--tls-key"));
}

TEST_F(OwnCertificate, ThatHasExpiredSinceCanBeReplaced) {
  ASSERT_THAT(Init(Flags("hub")), ExitsWell());
  const std::string client = home.Read("talweg/client.credentials");
  Issue("old", {.days = 0});
  const std::string path = home.Path("talweg/server.credentials");
  Secrets stored = Must(ReadSecrets(path, {}));
  stored.erase("talweg-credentials");
  stored["CERTIFICATE"] = home.Read("old.chain") + home.Read("root.pem");
  stored["PRIVATE KEY"] = home.Read("old.key");
  ASSERT_THAT(WriteSecrets(path, stored), IsOk());

  EXPECT_THAT(RunServer({}), ExitsWith(1, "server.credentials: the certificate expired on"));
  EXPECT_THAT(Init(Flags("hub", {})), ExitsWell());
  EXPECT_EQ(home.Read("talweg/client.credentials"), client);
}

TEST_F(OwnCertificate, ComesFromASecretApartFromTheState) {
  ASSERT_THAT(Init(Flags("hub")), ExitsWell());
  fs::create_directory(home.Path("secret"));
  fs::rename(home.Path("talweg/server.credentials"), home.Path("secret/server.credentials"));
  const std::string before = home.Read("secret/server.credentials");
  const Words apart = {"--credentials", "secret/server.credentials", "--state-dir", "volume"};
  RestartServer(apart);
  const auto worker = StartWorker();
  ExpectToTrain();

  Issue("next", {});
  RestartServer(Flags("next", apart));
  EXPECT_THAT(Presented(), HasSubstr(home.Read("next.pem")));
  EXPECT_EQ(home.Read("secret/server.credentials"), before);
  EXPECT_EQ(std::distance(fs::directory_iterator(home.Path("secret")), {}), 1);
  for (const auto& entry : fs::directory_iterator(home.Path("volume"))) {
    EXPECT_NE(entry.path().extension(), ".credentials");
  }

  Issue("self", {.issuer = ""});
  EXPECT_THAT(RunServer(Flags("self", {"--credentials", "secret/server.credentials"})),
              ExitsWith(1, "another root or name"));
  EXPECT_THAT(RunServer({"--credentials", "secret/absent"}), ExitsWith(1, "absent: No such file"));
  EXPECT_THAT(RunServer({"--credentials", "talweg/client.credentials"}),
              ExitsWith(1, "has no private key"));
}

}  // namespace
}  // namespace talweg
