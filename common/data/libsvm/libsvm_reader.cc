#include "common/data/libsvm/libsvm_reader.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "common/base/text.h"
#include "common/data/number.h"
#include "common/data/tables/cell.h"

namespace talweg {
namespace {

constexpr size_t kMostIndexDigits = 20;

bool IsBlank(char byte) { return byte == ' ' || byte == '\t'; }
bool EndsRow(char byte) { return IsLineEnd(byte) || byte == '#'; }
bool EndsToken(char byte) { return IsBlank(byte) || EndsRow(byte); }

const char* SkipBlanks(const char* at) {
  while (IsBlank(*at)) ++at;
  return at;
}

std::string_view TokenAt(const char* at) {
  const char* end = at;
  while (!EndsToken(*end)) ++end;
  return {at, end};
}

// For long indices and values: reads entries with one space after each, until it meets anything
// else or has filled `room` entries. Returns their number. Out of line, it has the registers to
// itself.
[[gnu::noinline]] size_t ScanEntries(Stops all_stops, const char*& text, const char* limit,
                                     uint64_t* keys, double* values, size_t room) {
  const char* at = text;
  size_t count = 0;
  while (count < room) {
    const uint64_t stops = all_stops.From(at);
    const size_t colon = FirstStop(stops);
    if (at[colon] != ':') break;
    if (colon >= 1 && colon <= 8) [[likely]] {
      keys[count] = DigitsValue(at, colon);
    } else {
      keys[count] = 0;
      if (colon == 0 || colon > kMostIndexDigits || !AppendDigits(at, colon, keys[count])) break;
    }
    const ScannedNumber number = ScanNumber(at, colon + 1, LaterStops(stops), limit);
    if (number.end == nullptr) break;
    values[count] = number.value;
    if (*number.end != ' ') {
      if (!EndsToken(*number.end)) break;
      text = number.end;
      return count + 1;
    }
    at = number.end + 1;
    ++count;
  }
  text = at;
  return count;
}

}  // namespace

absl::Status LibsvmReader::Parse(const internal::Piece& piece, ParsedRows& rows) {
  ASSIGN_OR_RETURN(const std::string_view lines, LoadLines(piece));
  if (lines.empty()) return absl::OkStatus();
  lines_ = lines;
  stops_.reset();
  plain_.Start(lines);
  const char* end = lines.data() + lines.size();
  for (const char* at = lines.data(); at < end; at = LineEnd(at) + 1) {
    // Files that were joined end to end have the mark on later lines too.
    if (std::string_view(at, end).starts_with(kByteOrderMark)) at += kByteOrderMark.size();
    at = SkipBlanks(at);
    if (EndsRow(*at)) continue;
    absl::Status fault = ParseLabel(at, rows);
    if (fault.ok()) fault = ParseEntries(at, rows);
    if (fault.ok()) continue;
    DropUnfinishedRow(rows);
    RETURN_IF_ERROR(SkipBadRow(fault, rows));
    if (TooManyBadRows(rows)) break;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string_view> LibsvmReader::LoadLines(const internal::Piece& piece) {
  // The byte before the piece tells whether a line starts with it.
  const uint64_t from = piece.begin() == 0 ? 0 : piece.begin() - 1;
  RETURN_IF_ERROR(window().Load(from, piece.end() - from + overhang_));
  std::string_view text = window().text();
  const size_t size = std::min<size_t>(piece.end() - from, text.size());
  if (text.empty()) return text;
  const size_t first = piece.begin() == 0 ? 0 : LineEnd(&text.front()) + 1 - text.data();
  if (first >= size) return std::string_view();

  size_t last = LineEnd(&text[size - 1]) - text.data();
  while (last == text.size() && !window().reaches_end()) {
    RETURN_IF_ERROR(window().Extend(text.find_last_of("\r\n", size - 1) + 1));
    text = window().text();
    last = LineEnd(&text[last]) - text.data();
    overhang_ = std::max(overhang_, std::min(2 * (last - size), size));
  }
  return text.substr(first, last - first);
}

absl::Status LibsvmReader::ParseLabel(const char*& at, ParsedRows& rows) {
  // Most are one digit. Its sign is a coin toss, and so gets no branch.
  const int negative = static_cast<int>(*at == '-');
  const char* digit = at + (negative | static_cast<int>(*at == '+'));
  if (*digit >= '0' && *digit <= '9' && digit[1] == ' ') {
    const char* place = std::exchange(at, digit + 1);
    return AddLabel({place, at}, (1 - 2 * negative) * (*digit - '0'), place, rows);
  }
  std::string_view label = TokenAt(at);
  if (label.find(':') != std::string_view::npos) {
    if (needs_labels()) return window().ErrorAt(at, "there is no label before {}", Quoted(label));
    label = {};
  }
  RETURN_IF_ERROR(AddLabel(label, ParseNumber(label), at, rows));
  at += label.size();
  return absl::OkStatus();
}

Stops LibsvmReader::TextStops() {
  if (!stops_) stops_ = Stops::OfDigits(lines_, ':', stop_bits_);
  return *stops_;
}

absl::Status LibsvmReader::ParseEntries(const char*& at, ParsedRows& rows) {
  const char* limit = window().text().data() + window().text().size();
  const size_t first = rows.starts.back();
  size_t next = first;
  for (at = SkipBlanks(at); !EndsRow(*at); at = SkipBlanks(at)) {
    MakeRoom(next + PlainEntries::kRoom, rows);
    uint64_t* const keys = &rows.keys[next];
    const size_t count =
        plain_.has_given_up()
            ? ScanEntries(TextStops(), at, limit, keys, &rows.values[next], PlainEntries::kRoom)
            : plain_.Take(at, keys, &rows.values[next]);
    next += count;
    if (count > 0) continue;
    const std::string_view token = TokenAt(at);
    ASSIGN_OR_RETURN(const bool is_entry, ParseToken(token, next, rows));
    if (is_entry) ++next;
    at += token.size();
  }
  if (const std::optional<uint64_t> key = RepeatedKey(rows.keys.data() + first, next - first)) {
    return window().ErrorAt(at, "the index {} occurs twice in the row", *key);
  }
  rows.starts.push_back(static_cast<uint32_t>(next));
  return absl::OkStatus();
}

absl::StatusOr<bool> LibsvmReader::ParseToken(std::string_view token, size_t entry,
                                              ParsedRows& rows) {
  const char* place = token.data();
  const size_t colon = token.find(':');
  if (colon == std::string_view::npos) {
    return window().ErrorAt(place, "expected index:value, but found {}", Quoted(token));
  }
  if (token.starts_with("qid:")) return false;
  const auto [end, error] = std::from_chars(place, place + colon, rows.keys[entry]);
  if (error != std::errc() || end != place + colon) {
    return window().ErrorAt(place, "the index in {} is not a whole number from 0 to 2^64 - 1",
                            Quoted(token));
  }
  const std::string_view text = token.substr(colon + 1);
  const std::optional<double> value = ParseNumber(text);
  if (!value) {
    return window().ErrorAt(place, "the value in {} {}", Quoted(token), WhyNotANumber(text));
  }
  rows.values[entry] = *value;
  return true;
}

}  // namespace talweg
