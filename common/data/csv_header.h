#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "common/data/text_window.h"

namespace talweg {

// The first row of a table that is not empty.
class CsvHeader {
 public:
  // Also works out the separator. A file without rows has no names.
  static absl::StatusOr<CsvHeader> Read(TextWindow& window);

  const std::string& file() const { return file_; }
  char separator() const { return separator_; }
  uint64_t rows_begin() const { return rows_begin_; }
  const std::vector<std::string>& names() const { return names_; }

  // Whether any column has this name, in whatever letter case.
  bool Has(const std::string& name) const;
  // The column with exactly this name, or else the only one that has it in another letter case.
  absl::StatusOr<size_t> Find(const std::string& name) const;
  // For messages: 'a', 'b' and 7 more. With a hint if the row does not look like a header.
  std::string ListNames() const;

 private:
  static constexpr size_t kSeveral = SIZE_MAX;

  CsvHeader(std::string file, char separator, uint64_t rows_begin, std::vector<std::string> names,
            bool fits_next_row);

  std::string file_;
  char separator_;
  uint64_t rows_begin_;
  std::vector<std::string> names_;
  bool fits_next_row_;
  absl::flat_hash_map<std::string, size_t> by_name_;
  absl::flat_hash_map<std::string, size_t> by_lower_case_name_;
};

}  // namespace talweg
