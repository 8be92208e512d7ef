#include "common/data/csv/csv_syntax.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "common/base/text.h"
#include "common/data/tables/cell.h"

namespace talweg {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool IsBlank(char byte, char separator) {
  return byte == ' ' || (byte == '\t' && separator != '\t');
}

size_t ClosingQuote(std::string_view text, size_t opening) {
  size_t quote = text.find('"', opening + 1);
  while (quote != kNone && quote + 1 < text.size() && text[quote + 1] == '"') {
    quote = text.find('"', quote + 2);
  }
  return quote;
}

bool StartsCell(std::string_view text, size_t at, char separator) {
  while (at > 0 && IsBlank(text[at - 1], separator)) --at;
  return at == 0 || text[at - 1] == separator || IsLineEnd(text[at - 1]);
}

// The first line end from `from` on that is outside quotes. Failing that, the quote that stays
// open, or the end of the text. It jumps from quote to quote, so most files are merely skimmed.
const char* FindRowEnd(std::string_view text, size_t from, CsvSyntax syntax) {
  size_t end = LineEnd(text.data() + from) - text.data();
  for (size_t at = 0; syntax.quotes && (at = text.substr(0, end).find('"', at)) != kNone; ++at) {
    if (!StartsCell(text, at, syntax.separator)) continue;
    const size_t closing = ClosingQuote(text, at);
    if (closing == kNone) return text.data() + at;
    at = closing;
    if (at > end) end = LineEnd(text.data() + at) - text.data();
  }
  return text.data() + end;
}

}  // namespace

absl::StatusOr<std::string_view> LoadCsvRows(TextWindow& window, CsvSyntax syntax, uint64_t begin,
                                             size_t bytes) {
  RETURN_IF_ERROR(window.Load(begin, bytes + 4096));
  while (window.text().size() > bytes) {
    const std::string_view text = window.text();
    const size_t end = FindRowEnd(text, bytes - 1, syntax) - text.data();
    if (end < text.size() && IsLineEnd(text[end])) return text.substr(0, end + 1);
    if (window.reaches_end()) break;
    RETURN_IF_ERROR(window.Extend(std::min(end, bytes - 1)));
  }
  return window.text();
}

bool CsvCursor::NextLine() {
  for (const char* at = at_; at < end_; ++at) {
    if (IsLineEnd(*at)) {
      at_ = at + 1;
    } else if (!IsBlank(*at, separator_)) {
      return true;
    }
  }
  return false;
}

bool CsvCursor::NextRow() {
  for (; NextLine(); at_ = LineEnd(at_)) {
    if (!AtEmptyRow()) return true;
  }
  return false;
}

bool CsvCursor::AtEmptyRow() const {
  for (const char* at = at_; !IsLineEnd(*at); ++at) {
    if (quotes_ && at[0] == '"' && at[1] == '"' && EndsCell(at[2])) {
      ++at;
    } else if (*at != separator_ && !IsBlank(*at, separator_)) {
      return false;
    }
  }
  return true;
}

bool CsvCursor::SkipRowIfItIs(std::string_view text) {
  std::string_view rest(at_, end_);
  if (rest.starts_with(kByteOrderMark)) rest.remove_prefix(kByteOrderMark.size());
  if (text.empty() || !rest.starts_with(text)) return false;
  const char* end = rest.data() + text.size();
  if (IsLineEnd(*end)) at_ = end;
  return at_ == end;
}

absl::StatusOr<std::string_view> CsvCursor::ReadCell() {
  while (IsBlank(*at_, separator_)) ++at_;
  if (quotes_ && *at_ == '"') return ReadQuotedCell();
  const char* begin = at_;
  while (!EndsCell(*at_)) ++at_;
  return Trimmed({begin, at_});
}

absl::StatusOr<std::string_view> CsvCursor::ReadQuotedCell() {
  const char* opening = at_;
  const std::string_view rest(opening, end_);
  const size_t closing = ClosingQuote(rest, 0);
  if (closing == kNone) {
    return window_.ErrorAt(
        at_, "the quote in {} is never closed; if quotes are plain text, use --quote none",
        Quoted({at_, LineEnd(at_)}));
  }
  at_ += closing + 1;
  while (IsBlank(*at_, separator_)) ++at_;
  if (!EndsCell(*at_)) {
    return window_.ErrorAt(opening,
                           "the quote in {} is not closed at the end of a cell; inside quotes, "
                           "write \" as \"\", or if quotes are plain text, use --quote none",
                           Quoted({opening, LineEnd(opening)}));
  }
  const std::string_view cell = Trimmed(rest.substr(1, closing - 1));
  if (cell.find('"') == kNone) return cell;
  unescaped_ = absl::StrReplaceAll({cell.data(), cell.size()}, {{"\"\"", "\""}});
  return std::string_view(unescaped_);
}

absl::StatusOr<std::vector<std::string>> CsvCursor::ReadCells(size_t* width) {
  const char* start = at_;
  std::vector<std::string> cells;
  for (bool more = true; more; more = NextCell()) {
    ASSIGN_OR_RETURN(const std::string_view cell, ReadCell());
    if (cells.size() == kMaxColumns) {
      return window_.ErrorAt(start, "the row has more cells than the limit of {}", kMaxColumns);
    }
    cells.emplace_back(cell);
  }
  if (width != nullptr) *width = cells.size();
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

}  // namespace talweg
