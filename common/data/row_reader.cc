#include "common/data/row_reader.h"

#include "common/data/arrays/array_table_reader.h"
#include "common/data/arrays/matrix_reader.h"
#include "common/data/csv/csv_reader.h"
#include "common/data/libsvm/libsvm_reader.h"

namespace talweg {

std::unique_ptr<RowReader> MakeRowReader(const internal::DataLayout& layout,
                                         const FileSource& source, LabelRule labels) {
  const bool is_table = layout.options().format() == v1::DataOptions::CSV;
  if (!layout.files().empty() && layout.files(0).arrays()) {
    if (is_table) return std::make_unique<ArrayTableReader>(layout, source, labels);
    return std::make_unique<MatrixReader>(layout, source, labels);
  }
  if (is_table) return std::make_unique<CsvReader>(layout, source, labels);
  return std::make_unique<LibsvmReader>(layout, source, labels);
}

}  // namespace talweg
