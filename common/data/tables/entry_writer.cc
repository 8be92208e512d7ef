#include "common/data/tables/entry_writer.h"

#include <fmt/core.h>
#define XXH_INLINE_ALL  // Most spellings are so short that a call would cost as much as the hash.
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "absl/strings/ascii.h"
#include "common/data/tables/cell.h"
#include "common/data/tables/feature_keys.h"

namespace talweg {
namespace {

constexpr size_t kLongestSpelling = 256;
// The term cannot be XXH3's seed, which is only XORed with a short input: "101" in one column would
// be "100" in the next.
constexpr uint64_t kTermSpacing = 0x9E37'79B9'7F4A'7C15;

// The bytes of the sign that `text` starts with, or 0 if it starts with a letter or a digit.
// Beyond ASCII, the signs are those of Latin-1 and of Unicode's block of punctuation.
size_t SignBytes(std::string_view text) {
  const auto byte = static_cast<unsigned char>(text[0]);
  if (byte < 0x80) return absl::ascii_isalnum(byte) ? 0 : 1;
  if (byte == 0xC2) return 2;
  return text.starts_with("\xE2\x80") || text.starts_with("\xE2\x81") ? 3 : 0;
}

// The words in lower case, each followed by one space.
void ListWords(std::string_view text, std::string& words) {
  words.resize(text.size() + 1);
  char* const begin = words.data();
  char* end = begin;
  const auto end_word = [&] {
    if (end != begin && end[-1] != ' ') *end++ = ' ';
  };
  for (size_t at = 0; at < text.size();) {
    if (const size_t sign = SignBytes(text.substr(at)); sign > 0) {
      end_word();
      at += sign;
    } else {
      *end++ = absl::ascii_tolower(text[at++]);
    }
  }
  end_word();
  words.resize(end - begin);
}

// A hash stands in for the rest of a long spelling, so that memory does not follow its length.
[[gnu::noinline]] std::string Abbreviation(std::string_view spelling) {
  size_t cut = 64;
  while (cut > 0 && (spelling[cut] & 0xC0) == 0x80) --cut;  // Not inside a character.
  return fmt::format("{}...{:016x}", spelling.substr(0, cut),
                     XXH3_64bits(spelling.data(), spelling.size()));
}

// Most spellings are so short that a call to memcpy would cost more than the copy.
void Copy(std::string_view from, char* to) {
  const auto copy_ends = [=]<size_t Bytes>() {
    std::memcpy(to, from.data(), Bytes);
    std::memcpy(to + from.size() - Bytes, from.data() + from.size() - Bytes, Bytes);
  };
  if (from.size() >= 8 && from.size() <= 16) return copy_ends.operator()<8>();
  if (from.size() >= 4 && from.size() < 8) return copy_ends.operator()<4>();
  std::ranges::copy(from, to);
}

}  // namespace

// Its state is in local variables, since a write of text could change any member.
template <class Spell>
void EntryWriter::AddSpelled(uint32_t term, size_t count, size_t most_bytes, Spell spell) {
  if (at_.spelling + count * most_bytes > rows_->spellings.size()) [[unlikely]] {
    rows_->spellings.resize(at_.spelling + count * most_bytes + (16 << 10));
  }
  char* const spellings = rows_->spellings.data();
  uint64_t* const keys = &rows_->keys[at_.entry];
  ParsedRows::Origin* const origins = &rows_->origins[at_.entry];
  std::fill_n(&rows_->values[at_.entry], count, 1);
  size_t end = at_.spelling;
  for (size_t i = 0; i < count; ++i, ++term) {
    const std::string_view spelling = spell(i);
    const XXH128_hash_t hash = XXH3_128bits(spelling.data(), spelling.size());
    Copy(spelling, spellings + end);
    keys[i] = (hash.low64 + term * kTermSpacing) | kHashedKey;
    origins[i] = {term, static_cast<uint32_t>(hash.high64), static_cast<uint32_t>(end),
                  static_cast<uint32_t>(spelling.size())};
    end += spelling.size();
  }
  at_ = {at_.entry + count, end};
}

[[gnu::flatten]] void EntryWriter::AddCategories(uint32_t term,
                                                 std::span<const std::string_view> cells) {
  AddSpelled(term, cells.size(), kLongestSpelling,
             [=, this](size_t i) { return SpellValue(cells[i]); });
}

std::string_view EntryWriter::SpellValue(std::string_view cell) {
  if (cell.size() <= kLongestMissingMark && IsMissing(cell)) return kMissingSpelling;
  // pandas writes the codes 1 and 2 as 1.0 and 2.0 once one is missing.
  if (cell.size() > 2 && cell.end()[-2] == '.' && cell.back() == '0' &&
      cell.find_first_not_of("-0123456789") == cell.size() - 2) [[unlikely]] {
    cell.remove_suffix(2);
  }
  return Shorten(cell);
}

std::string_view EntryWriter::Shorten(std::string_view spelling) {
  if (spelling.size() <= kLongestSpelling) [[likely]] {
    return spelling;
  }
  return shortened_ = Abbreviation(spelling);
}

void EntryWriter::AddSpelled(uint32_t term, std::string_view spelling) {
  AddSpelled(term, 1, spelling.size(), [=](size_t /*i*/) { return spelling; });
}

void EntryWriter::AddPair(uint32_t term, std::string_view first, std::string_view joint,
                          std::string_view second) {
  AddSpelled(term, pair_.assign(first).append(joint).append(second));
}

void EntryWriter::AddWords(uint32_t term, std::string_view text) {
  ListWords(text, words_);
  seen_.assign(std::bit_ceil(4 * static_cast<size_t>(std::ranges::count(words_, ' '))), 0);
  const std::string_view words = words_;
  const auto add = [&](size_t begin, size_t end) {
    AddSpelled(term, Shorten(words.substr(begin, end - begin)));
    DropRepeatedEntry();
  };
  for (size_t previous = 0, begin = 0; begin < words.size();) {
    const size_t end = words.find(' ', begin);
    add(begin, end);
    if (begin > 0) add(previous, end);
    previous = begin;
    begin = end + 1;
  }
}

void EntryWriter::DropRepeatedEntry() {
  const uint64_t key = rows_->keys[at_.entry - 1];
  const size_t mask = seen_.size() - 1;
  size_t slot = key & mask;
  while (seen_[slot] != 0 && seen_[slot] != key) slot = (slot + 1) & mask;
  if (seen_[slot] == key) {
    --at_.entry;
    at_.spelling = rows_->origins[at_.entry].begin;
  }
  seen_[slot] = key;
}

}  // namespace talweg
