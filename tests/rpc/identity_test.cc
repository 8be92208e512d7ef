#include "server/access/identity.h"

#include <filesystem>
#include <future>

#include "absl/strings/str_replace.h"
#include "server/access/state_lock.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/status_matchers.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr absl::StatusCode kUnusable = absl::StatusCode::kFailedPrecondition;

TEST(Identity, GivesEachRoleItsOwnSecretOnly) {
  const ScratchFolder folder;
  const Identity identity = Must(EstablishIdentity(folder.path() / "new/state"));
  EXPECT_EQ(identity.client_token.size(), 64);
  EXPECT_THAT(
      folder.Read("new/state/client.credentials"),
      AllOf(HasSubstr("\ntoken: " + identity.client_token + "\n"), HasSubstr(identity.key.chain),
            Not(HasSubstr(identity.worker_token)), Not(HasSubstr("PRIVATE"))));
  EXPECT_THAT(folder.Read("new/state/worker.credentials"),
              AllOf(HasSubstr(identity.worker_token), Not(HasSubstr(identity.client_token)),
                    Not(HasSubstr("PRIVATE"))));
  for (const std::string role : {"client", "worker", "server"}) {
    EXPECT_EQ(fs::status(folder.Path("new/state/" + role + ".credentials")).permissions(),
              fs::perms::owner_read | fs::perms::owner_write);
  }
}

TEST(Identity, IsKeptAndRestoresALostFile) {
  const ScratchFolder folder;
  const Identity first = Must(EstablishIdentity(folder.path()));
  const std::string client = folder.Read("client.credentials");
  fs::remove(folder.Path("client.credentials"));
  const Identity second = Must(EstablishIdentity(folder.path()));
  EXPECT_EQ(second.key.private_key, first.key.private_key);
  EXPECT_EQ(second.worker_token, first.worker_token);
  EXPECT_EQ(folder.Read("client.credentials"), client);
}

TEST(Identity, IsMadeOnceWhenTwoStartTogether) {
  const ScratchFolder folder;
  auto other = std::async(std::launch::async, [&] { return EstablishIdentity(folder.path()); });
  const Identity identity = Must(EstablishIdentity(folder.path()));
  EXPECT_EQ(Must(other.get()).client_token, identity.client_token);
}

TEST(Identity, IsNeverReplacedWhenDamaged) {
  const ScratchFolder folder;
  Must(EstablishIdentity(folder.path()));
  const std::string cut = folder.Read("server.credentials").substr(0, 300);
  folder.Write("server.credentials", cut);
  EXPECT_THAT(EstablishIdentity(folder.path()),
              IsError(kUnusable, HasSubstr("server.credentials has no private key")));
  EXPECT_EQ(folder.Read("server.credentials"), cut);
}

TEST(Credentials, SurvivePasting) {
  const ScratchFolder folder;
  const Identity identity = Must(EstablishIdentity(folder.path()));
  const std::string pasted =
      "\xEF\xBB\xBF" + absl::StrReplaceAll(folder.Read("client.credentials"), {{"\n", " \r\n  "}});
  const Credentials read = Must(ReadCredentials(folder.Write("pasted", pasted)));
  EXPECT_EQ(read.certificate, identity.key.chain);
  EXPECT_EQ(read.token, identity.client_token);
}

TEST(Credentials, NameWhatIsWrongWithAFile) {
  const ScratchFolder folder;
  Must(EstablishIdentity(folder.path()));
  const auto changed = [&](const char* from, const char* to) {
    return ReadCredentials(folder.Write(
        "changed", absl::StrReplaceAll(folder.Read("client.credentials"), {{from, to}})));
  };
  EXPECT_THAT(changed("talweg-", ""), IsError(kUnusable, HasSubstr("not a talweg credentials")));
  EXPECT_THAT(changed("credentials: 1", "credentials: 2"), IsError(kUnusable, HasSubstr("newer")));
  EXPECT_THAT(changed("token", "taken"), IsError(kUnusable, HasSubstr("has no token")));
  EXPECT_THAT(changed("token: ", "token: \x01"), IsError(kUnusable, HasSubstr("damaged")));
  EXPECT_THAT(changed("-----END", ""), IsError(kUnusable, HasSubstr("has no certificate")));
  EXPECT_THAT(ReadCredentials(folder.path()), IsError(kUnusable, HasSubstr("Is a directory")));
  EXPECT_THAT(ReadCredentials(folder.Path("absent")),
              IsError(absl::StatusCode::kNotFound, HasSubstr("absent: No such file")));
}

TEST(StateLock, AdmitsOneServerAtATime) {
  const ScratchFolder folder;
  {
    const StateLock first = Must(StateLock::ForServer(folder.path()));
    EXPECT_THAT(StateLock::ForServer(folder.path()).status(),
                IsError(kUnusable, HasSubstr("another talweg-server")));
    EXPECT_THAT(EstablishIdentity(folder.path()), IsOk());
  }
  EXPECT_THAT(StateLock::ForServer(folder.path()).status(), IsOk());
}

}  // namespace
}  // namespace talweg
