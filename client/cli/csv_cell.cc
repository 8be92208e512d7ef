#include "client/cli/csv_cell.h"

#include <string_view>

#include "absl/strings/str_replace.h"
#include "common/base/text.h"
#include "common/data/number.h"

namespace talweg::cli {
namespace {

// Printable(), but tabs and line breaks stay, since a quoted cell can hold them.
std::string PrintableWithWhitespace(std::string_view text) {
  std::string result;
  for (size_t end = 0; (end = text.find_first_of("\t\r\n")) != std::string_view::npos;) {
    result += Printable(text.substr(0, end)) + text[end];
    text.remove_prefix(end + 1);
  }
  return result + Printable(text);
}

}  // namespace

std::string CsvCell(const std::string& text) {
  if (ParseNumber(text)) return text;
  // A lone sign, which is a common label, is no formula.
  const size_t first = text.find_first_not_of(' ');
  const bool formula = text.size() > 1 && first != std::string::npos &&
                       std::string_view("=+-@\t\r").find(text[first]) != std::string_view::npos;
  const std::string cell = (formula ? "'" : "") + PrintableWithWhitespace(text);
  const bool plain = !cell.empty() && cell.find_first_of(",;\"\t\r\n") == std::string::npos &&
                     cell.front() != ' ' && cell.back() != ' ';
  return plain ? cell : '"' + absl::StrReplaceAll(cell, {{"\"", "\"\""}}) + '"';
}

}  // namespace talweg::cli
