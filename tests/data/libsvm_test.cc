#include <fmt/core.h>
#include <hwy/targets.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "common/data/number.h"
#include "tests/data/read_rows.h"
#include "tests/support/simd_targets.h"

namespace talweg {
namespace {

using namespace std::string_literals;

absl::StatusOr<Rows> ReadText(const std::string& text, const Reading& reading = {}) {
  return ReadRows({{"data", text}}, reading);
}

std::string RandomDigits(std::mt19937_64& random, size_t count) {
  std::string digits;
  while (digits.size() < count) digits += static_cast<char>('0' + (random() % 10));
  return digits;
}

// Every shape of number, with lengths on both sides of each limit of the fast paths.
std::string RandomNumber(std::mt19937_64& random) {
  const std::array<const char*, 5> signs = {"", "", "-", "-", "+"};
  const size_t whole = random() % 2 == 0 ? 1 : random() % 20;
  std::string text = signs[random() % signs.size()];
  text += RandomDigits(random, whole);
  if (whole == 0 || random() % 4 != 0) {
    text += '.';
    if (random() % 4 == 0) text.append(random() % 50, '0');
    text += RandomDigits(random, (whole == 0 ? 1 : 0) + (random() % 20));
  }
  if (random() % 8 == 0) {
    text += "eE"[random() % 2];
    text += std::to_string(static_cast<int>(random() % 620) - 340);
  }
  return text;
}

TEST(LibsvmTest, ReadsRowsHoweverTheyWereSaved) {
  const Rows expected = {{1.0, {{4, 1}, {9, 0.5}}}, {0.0, {{0, -3}}}};
  for (const char* text : {
           "1 4:1 9:0.5\n0 0:-3\n",
           "+1 9:.5 4:1.\n-0 00:-3e0",
           "1.0  4:1 9:+0.5 \r\n\r\n \t\n 0\t0:-3",
           "1 4:1 9:0.5\r0 0:-3\r",
           "# made today, by hand\n1 qid:12 4:1 9:0.5 # was 8:9\n0 0:-3#7:7\n#",
           "\uFEFF1 4:1 9:0.5\n\uFEFF0 0:-3\n",
       }) {
    EXPECT_EQ(Must(ReadText(text)), expected) << text;
  }
}

TEST(LibsvmTest, KeepsHashesZerosAndRowsWithoutEntries) {
  EXPECT_EQ(Must(ReadText("7\n1 18446744073709551615:2 3:0\n")),
            (Rows{{7.0}, {1.0, {{UINT64_MAX, 2}, {3, 0}}}}));
}

TEST(LibsvmTest, AppliesTheLabelRule) {
  const std::string text = "1 1:1\nyes 1:1\n-2\nno\nyes\n3\n";
  EXPECT_EQ(Must(ReadText(text)),
            (Rows{{1.0, {{1, 1}}}, {"yes", {{1, 1}}}, {-2.0}, {"no"}, {"yes"}, {3.0}}));
  EXPECT_THAT(ReadText(text, {.labels = LabelRule::kNumber}), IsBadInput("line 2", "'yes'"));
  EXPECT_THAT(ReadText("0\n-2\n", {.labels = LabelRule::kNonNegative}),
              IsBadInput("line 2", "'-2' is negative"));
  EXPECT_EQ(Must(ReadText("1:2 3:4\n? 5:6\n", {.labels = LabelRule::kIgnored})),
            (Rows{{0.0, {{1, 2}, {3, 4}}}, {0.0, {{5, 6}}}}));
}

TEST(LibsvmTest, NamesTheLineAndTheTokenAtFault) {
  const std::vector<std::array<std::string, 2>> cases = {
      {"1 1:nan 2:3", "'1:nan'"},
      {"1 1:inf", "'1:inf' is not finite"},
      {"1 1:1e999", "'1:1e999' is not finite"},
      {"1 1:", "'1:' is missing"},
      {"1 1: 2", "'1:' is missing"},
      {"1 5:1 1:2x", "'1:2x' is not a number"},
      {"1 1:-", "'1:-' is not a number"},
      {"1 1:.", "'1:.' is not a number"},
      {"1 1:+-2", "'1:+-2' is not a number"},
      {"1 1:1.2.3", "'1:1.2.3' is not a number"},
      {"1 1:2-3", "'1:2-3' is not a number"},
      {"1 1:2:3", "'1:2:3' is not a number"},
      {"1 1:0,25", "'1:0,25' has a comma"},
      {"1 1:2\x01 3:4", "'1:2\\x01' is not a number"},
      {"1 2 3:4", "expected index:value, but found '2'"},
      {"1 :3", "index in ':3'"},
      {"1 -1:3", "index in '-1:3'"},
      {"1 1.5:3", "index in '1.5:3'"},
      {"1 18446744073709551616:1", "index in '18446744073709551616:1'"},
      {"1 4:1 4:2", "index 4 occurs twice"},
      {"1 9:1 4:1 7:1 9:2", "index 9 occurs twice"},
      {"1:2 3:4", "no label before '1:2'"},
      {"nan 1:2", "label 'nan' is missing"},
      {"-inf 1:2", "label '-inf' is not finite"},
      {"1,2 1:2", "label '1,2' has a comma"},
      {"\x1A", "label '\\x1A' has a control character"},
      {"gr\xFCn 1:2", "UTF-8"},
  };
  for (const auto& [line, complaint] : cases) {
    for (const uint64_t piece_bytes : {1, 1000}) {
      EXPECT_THAT(
          ReadText("1 1:1\r\n\n# note\r" + line + "\n0 1:1\n", {.piece_bytes = piece_bytes}),
          IsBadInput("data, line 4: ", complaint));
    }
  }
}

TEST(LibsvmTest, SaysWhatAFileIsWhenItIsNotText) {
  EXPECT_THAT(ReadText("\x1F\x8B\x08\0"s), IsBadInput("data is compressed with gzip"));
  EXPECT_THAT(ReadText("BZh1\0"s), IsBadInput("bzip2"));
  EXPECT_THAT(ReadText("\x50\x2A\x4D\x18\0"s), IsBadInput("zstd"));
  EXPECT_THAT(ReadText("\xFD\x37zXZ\0"s), IsBadInput("xz"));
  EXPECT_THAT(ReadText("\xFF\xFE\x31\0"s), IsBadInput("UTF-16"));
  EXPECT_THAT(ReadText("\x93NUMPY\x01\0"s), IsBadInput("binary"));
}

TEST(LibsvmTest, FilesMustAgreeOnTheFormat) {
  EXPECT_EQ(Must(ReadRows({{"a", ""}, {"b", "2\n"}, {"c", "1\t1:1\n"}})).size(), 2);
  EXPECT_THAT(ReadRows({{"a", "1 1:1\n"}, {"b", "y,x\n1,1\n"}}),
              IsBadInput("a looks like LIBSVM, but b like a table"));
  Reading reading;
  reading.options.set_format(v1::DataOptions::LIBSVM);
  EXPECT_THAT(ReadRows({{"a.csv", "1 1:1\n"}}, reading), IsOk());
  reading.options.set_label_column("y");
  EXPECT_THAT(ReadText("1 1:1\n", reading), IsBadInput("--label", "LIBSVM"));
}

TEST(LibsvmTest, NumbersEqualStrtodBitForBit) {
  std::mt19937_64 random(1);
  std::vector<std::string> numbers = {"-0", "9007199254740993", "4.9e-324", "9999999.99999999"};
  // Either side of the midpoint between 1 and the next double.
  numbers.insert(numbers.end(), {"1.000000000000000111", "1.0000000000000001111"});
  while (numbers.size() < 50000) numbers.push_back(RandomNumber(random));
  std::string line = "1";
  for (size_t i = 0; i < numbers.size(); ++i) line += fmt::format(" {}:{}", i, numbers[i]);
  const auto bits = [](double value) { return std::bit_cast<uint64_t>(value); };
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    const Row row = Must(ReadText(line)).at(0);
    hwy::SetSupportedTargetsForTest(0);
    for (size_t i = 0; i < numbers.size(); ++i) {
      const uint64_t expected = bits(std::strtod(numbers[i].c_str(), nullptr));
      ASSERT_EQ(bits(row.entries.at(i)), expected) << numbers[i] << " " << hwy::TargetName(target);
      ASSERT_EQ(bits(ParseNumber(numbers[i]).value_or(-1)), expected) << numbers[i];
    }
  }
}

// Mostly of the kind that is read in vectors, with lengths on both sides of its limits.
std::string MostlyPlainNumber(std::mt19937_64& random) {
  if (random() % 40 == 0) return RandomNumber(random);
  std::string text = random() % 2 == 0 ? "-" : "";
  text += RandomDigits(random, 1 + random() % 7);
  if (random() % 4 != 0) text += '.' + RandomDigits(random, random() % 9);
  return text;
}

TEST(LibsvmTest, PlainEntriesEqualStrtodBitForBit) {
  std::mt19937_64 random(2);
  std::string text;
  std::vector<std::map<uint64_t, uint64_t>> expected(3000);
  for (auto& bits : expected) {
    text += std::array{"1", "-1", "+1", "10"}[random() % 4];
    for (size_t left = random() % 40; left > 0; --left) {
      const std::string key = RandomDigits(random, 1 + random() % (random() % 20 == 0 ? 10 : 7));
      const std::string value = MostlyPlainNumber(random);
      const double number = std::strtod(value.c_str(), nullptr);
      if (!bits.emplace(std::stoull(key), std::bit_cast<uint64_t>(number)).second) continue;
      text += fmt::format("{}{}:{}", random() % 100 == 0 ? "\t" : " ", key, value);
    }
    text += std::array{"\n", "\n", " \n", "\r\n", " # 5:5 6:6\n", "#7:7\n"}[random() % 6];
  }
  ForEachSimdTarget([&] {
    const Rows rows = Must(ReadText(text, {.piece_bytes = 50'000}));
    ASSERT_EQ(rows.size(), expected.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      std::map<uint64_t, uint64_t> bits;
      for (const auto& [key, value] : rows[i].entries) bits[key] = std::bit_cast<uint64_t>(value);
      ASSERT_EQ(bits, expected[i]) << "row " << i;
    }
  });
}

// The scalar target reads none of them in vectors.
TEST(LibsvmTest, ADamagedPlainRowReadsAlikeOnEveryTarget) {
  const std::string sound = "1 1:0.5 22:-3 333:1234567.12345678 4444444:7. 5555555:1\n-1 2:1 3:1";
  for (size_t at = 0; at < sound.size(); ++at) {
    for (const char byte : " :-+.e9x#\n\t/\x80"s) {
      for (const size_t replaced : {0, 1}) {
        const std::string text = std::string(sound).replace(at, replaced, 1, byte);
        Reading reading;
        reading.options.set_format(v1::DataOptions::LIBSVM);
        std::vector<absl::StatusOr<Rows>> results;
        ForEachSimdTarget([&] { results.push_back(ReadText(text, reading)); });
        ASSERT_THAT(results, testing::Each(results.back())) << text;
      }
    }
  }
}

TEST(LibsvmTest, AnyCutGivesTheSameRows) {
  const std::array<const char*, 6> line_ends = {"\n", "\r\n", "\r", " \n\n", " # 1:2\n", "\n#\n"};
  const std::array<const char*, 6> blanks = {" ", " ", " ", " ", "\t", "  "};
  for (int seed = 0; seed < 20; ++seed) {
    std::mt19937_64 random(seed);
    std::string text;
    Rows expected;
    for (int i = 0; i < 20; ++i) {
      if (i > 0) text += line_ends[random() % line_ends.size()];
      Row& row = expected.emplace_back(Row{1.0 * i});
      text += std::to_string(i);
      for (size_t left = random() % (i == seed ? 400 : 12); left > 0; --left) {
        const uint64_t key = random() >> (seed % 2 == 0 ? 44 : random() % 64);
        const std::string value = RandomNumber(random);
        if (!row.entries.emplace(key, std::strtod(value.c_str(), nullptr)).second) continue;
        text += fmt::format("{}{}:{}", blanks[random() % blanks.size()], key, value);
      }
    }
    for (const uint64_t piece_bytes : {1, 2, 3, 17, 64, 301, 1 << 20}) {
      ASSERT_EQ(Must(ReadText(text, {.piece_bytes = piece_bytes})), expected)
          << seed << " " << piece_bytes;
    }
  }
}

}  // namespace
}  // namespace talweg
