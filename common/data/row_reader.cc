#include "common/data/row_reader.h"

#include "common/data/csv_reader.h"
#include "common/data/libsvm_reader.h"

namespace talweg {

std::unique_ptr<RowReader> MakeRowReader(const internal::DataLayout& layout,
                                         const FileSource& source, LabelRule labels) {
  if (layout.options().format() == v1::DataOptions::CSV) {
    return std::make_unique<CsvReader>(layout, source, labels);
  }
  return std::make_unique<LibsvmReader>(layout, source, labels);
}

}  // namespace talweg
