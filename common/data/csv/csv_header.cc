#include "common/data/csv/csv_header.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"
#include "common/base/text.h"

namespace talweg {
namespace {

// Levenshtein's, ignoring letter case and all but the start of a very long name.
size_t EditDistance(const std::string& from, const std::string& to) {
  constexpr size_t kLongest = 64;
  const std::string a = absl::AsciiStrToLower(from.substr(0, kLongest));
  const std::string b = absl::AsciiStrToLower(to.substr(0, kLongest));
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t replace = diagonal + (letter == b[j] ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replace, row[j] + 1, diagonal + 1});
    }
  }
  return row.back();
}

}  // namespace

CsvHeader::CsvHeader(std::string file, CsvTop top) : file_(std::move(file)), top_(std::move(top)) {
  const auto add = [](auto& index, const std::string& name, size_t column) {
    if (!index.emplace(name, column).second) index[name] = kSeveral;
  };
  for (size_t column = 0; column < names().size(); ++column) {
    if (names()[column].empty()) continue;
    add(by_name_, names()[column], column);
    add(by_lower_case_name_, absl::AsciiStrToLower(names()[column]), column);
  }
}

bool CsvHeader::Has(const std::string& name) const {
  return by_lower_case_name_.contains(absl::AsciiStrToLower(name));
}

absl::StatusOr<size_t> CsvHeader::Find(const std::string& name) const {
  if (!Has(name)) {
    const auto distance = [&](const std::string& other) { return EditDistance(name, other); };
    const auto nearest = std::ranges::min_element(names(), {}, distance);
    const bool near = nearest != names().end() && 2 * distance(*nearest) <= name.size();
    return BadInput("{} has no column {}{} Its columns are {}", file_, Quoted(name),
                    near ? fmt::format("; did you mean {}?", Quoted(*nearest)) : ".", ListNames());
  }
  const auto exact = by_name_.find(name);
  const size_t column =
      exact != by_name_.end() ? exact->second : by_lower_case_name_.at(absl::AsciiStrToLower(name));
  if (column == kSeveral) {
    return BadInput("{} has more than one column named {}", file_, Quoted(name));
  }
  return column;
}

std::string CsvHeader::ListNames() const {
  const size_t shown = std::min<size_t>(names().size(), 40);
  std::string list;
  for (size_t i = 0; i < shown; ++i) list += (i == 0 ? "" : ", ") + Quoted(names()[i]);
  if (shown < names().size()) list += fmt::format(" and {} more", names().size() - shown);
  if (names().size() == 1 || !top_.fits_next_row) {
    list +=
        " (if they are not separated by commas, semicolons or tabs, use --separator; if the file "
        "has no header, --no-header)";
  }
  return list;
}

}  // namespace talweg
