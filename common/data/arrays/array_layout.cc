#include "common/data/arrays/array_layout.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "common/base/text.h"
#include "common/data/arrays/records.h"
#include "common/data/csv/csv_columns.h"
#include "common/data/layout.h"
#include "common/data/tables/column_types.h"

namespace talweg {
namespace {

using Feature = v1::Encoding::Column;

constexpr uint64_t kSampleRows = 400;

absl::StatusOr<ArrayFile> OpenArrays(const internal::FileLayout& file, const FileSource& source) {
  ASSIGN_OR_RETURN(std::shared_ptr<const File> opened, source.Open(file.id(), file.size()));
  return ArrayFile::Open(std::move(opened), file.name());
}

v1::DataOptions::Format FormatOf(const ArrayFile& file) {
  return file.header.kind == ArraysKind::kTable ? v1::DataOptions::CSV : v1::DataOptions::LIBSVM;
}

std::set<std::string> NamesOf(const ArrayFile& file) {
  std::set<std::string> names;
  for (const ArrayFile::Column& column : file.columns) names.insert(column.name);
  return names;
}

absl::Status CheckColumnsBesideMatrix(const ArrayFile& file) {
  for (const ArrayFile::Column& column : file.columns) {
    const bool is_scalar = column.name == kMatrixWeight || column.name == kMatrixOffset;
    if (column.name == kMatrixLabel || (is_scalar && !HasWords(column.type))) continue;
    return BadInput("{} has a column {} that does not go with a matrix", file.name,
                    Quoted(column.name));
  }
  return absl::OkStatus();
}

// Words are categories even if they look like numbers. Those that a CSV file would have as
// categories too stay guessed, so that they are left out if nearly all differ.
absl::Status TakeStoredTypes(const ArrayFile& file, const CsvHeader& header,
                             internal::DataLayout& layout) {
  ArrayRecords sample;
  RETURN_IF_ERROR(sample.Open(file.file, file.name));
  RETURN_IF_ERROR(sample.Load({0, std::min(file.header.rows, kSampleRows)}));
  for (int position = 0; position < layout.guessed_size(); ++position) {
    Feature& feature = *layout.mutable_encoding()->mutable_columns(position);
    ASSIGN_OR_RETURN(const size_t column, header.Find(feature.name()));
    const CellType type = file.columns[column].type;
    if (!HasWords(type)) layout.set_guessed(position, false);
    if (!layout.guessed(position)) continue;
    CellCensus census;
    for (size_t row = 0; row < sample.size(); ++row) census.Add(sample.Text(row, column));
    feature.set_type(Feature::CATEGORY);
    layout.set_guessed(position, type == CellType::kWord && census.IsText() && census.numbers == 0);
  }
  return ListCrosses(layout);
}

}  // namespace

absl::StatusOr<bool> HoldsArrays(const internal::DataLayout& layout, const FileSource& source) {
  std::array<char, kArraysMagic.size()> head{};
  if (layout.files().empty() || layout.files(0).size() < head.size()) return false;
  ASSIGN_OR_RETURN(const auto file, source.Open(layout.files(0).id(), layout.files(0).size()));
  RETURN_IF_ERROR(file->Read(0, head));
  return head == kArraysMagic;
}

absl::StatusOr<std::vector<CsvHeader>> ReadArrayHeaders(internal::DataLayout& layout,
                                                        const FileSource& source) {
  if (layout.options().max_bad_rows() > 0) {
    return BadInput("--max-bad-rows is for text, but the data is arrays");
  }
  const bool wants_table = layout.options().format() == v1::DataOptions::CSV;
  std::vector<CsvHeader> headers;
  std::optional<std::set<std::string>> beside_first_matrix;
  for (internal::FileLayout& entry : *layout.mutable_files()) {
    ASSIGN_OR_RETURN(const ArrayFile file, OpenArrays(entry, source));
    if (FormatOf(file) != layout.options().format()) {
      return BadInput("{} holds {}, where {} is needed", file.name,
                      wants_table ? "a matrix" : "a table", wants_table ? "a table" : "a matrix");
    }
    entry.set_arrays(true);
    if (wants_table) {
      entry.set_decimal(v1::DataOptions::POINT);
      entry.set_table(headers.size());
      CsvTop top;
      for (const ArrayFile::Column& column : file.columns) top.names.push_back(column.name);
      headers.emplace_back(file.name, std::move(top));
      continue;
    }
    RETURN_IF_ERROR(CheckColumnsBesideMatrix(file));
    if (!beside_first_matrix) beside_first_matrix = NamesOf(file);
    if (NamesOf(file) != *beside_first_matrix) {
      return BadInput("{} and {} differ in having labels, weights or offsets",
                      layout.files(0).name(), file.name);
    }
  }
  return headers;
}

absl::StatusOr<internal::DataLayout> InspectArrays(internal::DataLayout layout,
                                                   const FileSource& source) {
  ASSIGN_OR_RETURN(const ArrayFile first, OpenArrays(layout.files(0), source));
  v1::DataOptions& options = *layout.mutable_options();
  if (options.format() == v1::DataOptions::FORMAT_UNSPECIFIED) options.set_format(FormatOf(first));
  ASSIGN_OR_RETURN(const std::vector<CsvHeader> headers, ReadArrayHeaders(layout, source));
  if (headers.empty()) {
    const char* flag = FirstTableFlag(options);
    if (flag != nullptr) return BadInput("{} is for tables, but the data is a matrix", flag);
    return layout;
  }
  options.set_no_header(false);  // Whatever the names look like.
  RETURN_IF_ERROR(ChooseColumns(headers, layout));
  RETURN_IF_ERROR(TakeStoredTypes(first, headers.front(), layout));
  RETURN_IF_ERROR(AddTables(headers, {}, layout));
  return layout;
}

}  // namespace talweg
