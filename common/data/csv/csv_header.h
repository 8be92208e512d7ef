#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "common/data/csv/csv_top.h"

namespace talweg {

// The columns of a table, to be found by name.
class CsvHeader {
 public:
  CsvHeader(std::string file, CsvTop top);

  const std::string& file() const { return file_; }
  const CsvTop& top() const { return top_; }
  const std::vector<std::string>& names() const { return top_.names; }

  // Whether any column has this name, in whatever letter case.
  bool Has(const std::string& name) const;
  // The column with exactly this name, or else the only one that has it in another letter case.
  absl::StatusOr<size_t> Find(const std::string& name) const;
  // For messages: 'a', 'b' and 7 more. With a hint if the row does not look like a header.
  std::string ListNames() const;

 private:
  static constexpr size_t kSeveral = SIZE_MAX;

  std::string file_;
  CsvTop top_;
  absl::flat_hash_map<std::string, size_t> by_name_;
  absl::flat_hash_map<std::string, size_t> by_lower_case_name_;
};

}  // namespace talweg
