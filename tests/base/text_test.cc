#include "common/base/text.h"

#include <gtest/gtest.h>

namespace talweg {
namespace {

TEST(TextTest, KeepsUtf8AndEscapesControls) {
  EXPECT_EQ(Printable("Größe £"), "Größe £");
  EXPECT_EQ(Printable("a\x1B[2Jb\n"), "a\\x1B[2Jb\\x0A");
  EXPECT_EQ(Printable("\xC2\x9Bx"), "\\xC2\\x9Bx");
}

TEST(TextTest, EscapesWhatWouldReorderTheLine) {
  const auto between_letters = [](char second, char third) {
    return Printable(std::string{'a', '\xE2', second, third, 'b'});
  };
  EXPECT_EQ(between_letters('\x80', '\xAE'), R"(a\xE2\x80\xAEb)");
  EXPECT_EQ(between_letters('\x81', '\xA7'), R"(a\xE2\x81\xA7b)");
  EXPECT_EQ(Printable("שלום… 1\u202F000 ⁰"), "שלום… 1\u202F000 ⁰");
}

TEST(TextTest, EscapesOtherEncodings) { EXPECT_EQ(Printable("Gr\xF6sse"), "Gr\\xF6sse"); }

TEST(TextTest, CutsLongQuotesBetweenCharacters) {
  const std::string start(59, 'a');
  EXPECT_EQ(Quoted(start + "öl"), "'" + start + "...'");
}

}  // namespace
}  // namespace talweg
