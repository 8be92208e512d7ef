#include "common/data/csv_header.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "common/base/text.h"
#include "common/data/csv_syntax.h"

namespace talweg {
namespace {

// The top of a file, as one separator divides it.
struct Division {
  char separator;
  uint64_t rows_begin;
  std::vector<std::string> names;
  bool fits_next_row = true;

  // A name may hold another separator, as in "price, net;tax", but then the rows will differ.
  auto Merit() const { return std::pair(names.size() > 1 && fits_next_row, names.size()); }
};

absl::StatusOr<Division> Divide(TextWindow& window, uint64_t begin, char separator) {
  while (begin < window.file_size()) {
    ASSIGN_OR_RETURN(const std::string_view rows,
                     LoadCsvRows(window, separator, begin, size_t{16} << 10));
    begin += rows.size();
    CsvCursor cursor(window, rows, separator);
    std::vector<std::string> names;
    while (names.empty() && cursor.NextRow()) {
      ASSIGN_OR_RETURN(names, cursor.ReadCells());
    }
    if (names.empty()) continue;
    Division division{separator, window.OffsetOf(cursor.place()), std::move(names)};
    if (cursor.NextRow()) {
      const absl::StatusOr<std::vector<std::string>> cells = cursor.ReadCells();
      division.fits_next_row = cells.ok() && cells->size() == division.names.size();
    }
    return division;
  }
  return Division{separator, begin};
}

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

absl::StatusOr<CsvHeader> CsvHeader::Read(TextWindow& window) {
  RETURN_IF_ERROR(window.Load(0, 16));
  uint64_t begin = window.text().starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  std::string_view separators = ";,\t";  // The earlier wins a tie.
  // Excel's way to state the separator.
  if (const char* top = window.text().data() + begin; std::string_view(top, 4) == "sep=") {
    if (const size_t stated = separators.find(top[4]); stated != std::string_view::npos) {
      separators = separators.substr(stated, 1);
      begin += 5;
    }
  }
  std::optional<Division> best;
  absl::Status failure;
  for (const char separator : separators) {
    absl::StatusOr<Division> division = Divide(window, begin, separator);
    failure.Update(division.status());
    if (division.ok() && (!best || division->Merit() > best->Merit())) best = *std::move(division);
  }
  if (!best || (best->names.size() < 2 && !failure.ok())) return failure;
  return CsvHeader(window.name(), best->separator, best->rows_begin, std::move(best->names),
                   best->fits_next_row);
}

CsvHeader::CsvHeader(std::string file, char separator, uint64_t rows_begin,
                     std::vector<std::string> names, bool fits_next_row)
    : file_(std::move(file)),
      separator_(separator),
      rows_begin_(rows_begin),
      names_(std::move(names)),
      fits_next_row_(fits_next_row) {
  const auto add = [](auto& index, const std::string& name, size_t column) {
    if (!index.emplace(name, column).second) index[name] = kSeveral;
  };
  for (size_t column = 0; column < names_.size(); ++column) {
    if (names_[column].empty()) continue;
    add(by_name_, names_[column], column);
    add(by_lower_case_name_, absl::AsciiStrToLower(names_[column]), column);
  }
}

bool CsvHeader::Has(const std::string& name) const {
  return by_lower_case_name_.contains(absl::AsciiStrToLower(name));
}

absl::StatusOr<size_t> CsvHeader::Find(const std::string& name) const {
  if (!Has(name)) {
    const auto distance = [&](const std::string& other) { return EditDistance(name, other); };
    const auto nearest = std::ranges::min_element(names_, {}, distance);
    const bool near = nearest != names_.end() && 2 * distance(*nearest) <= name.size();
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
  const size_t shown = std::min<size_t>(names_.size(), 40);
  std::string list;
  for (size_t i = 0; i < shown; ++i) list += (i == 0 ? "" : ", ") + Quoted(names_[i]);
  if (shown < names_.size()) list += fmt::format(" and {} more", names_.size() - shown);
  if (names_.size() == 1 || !fits_next_row_) {
    list +=
        " (the header must be the first row, with no title above it, and be separated by commas, "
        "semicolons or tabs)";
  }
  return list;
}

}  // namespace talweg
