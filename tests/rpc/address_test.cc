#include "common/rpc/address.h"

#include "tests/support/status_matchers.h"

namespace talweg {
namespace {

TEST(Address, ReadsNamesAndNumbers) {
  for (const char* text : {"my_host-1.example.org:80", "10.0.0.1:65535", "[::1]:0"}) {
    EXPECT_EQ(Must(ParseAddress(text)).ToString(), text);
  }
}

TEST(Address, DefaultsToTalwegsPortOnLoopback) {
  EXPECT_EQ(Address().ToString(), "127.0.0.1:7070");
  EXPECT_EQ(Must(ParseAddress("server")).ToString(), "server:7070");
  EXPECT_EQ(Must(ParseAddress("[::1]")).ToString(), "[::1]:7070");
}

TEST(Address, RefusesAnythingElse) {
  for (const char* text : {"", ":7070", "a:", "a:65536", "a:-1", "a:80x", "::1", "[]:1", "[::1:1",
                           "https://a:1", "a b:1", "unix:/tmp/socket"}) {
    EXPECT_THAT(ParseAddress(text),
                IsError(absl::StatusCode::kInvalidArgument, testing::HasSubstr("HOST:PORT")))
        << text;
  }
}

}  // namespace
}  // namespace talweg
