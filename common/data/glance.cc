#include "common/data/glance.h"

#include <string>
#include <utility>

#include "common/base/status.h"
#include "common/data/csv/csv_footer.h"
#include "common/data/format.h"
#include "common/data/number.h"

namespace talweg {
namespace {

using Options = v1::DataOptions;

internal::Glance ToGlance(const TableEnds& ends) {
  internal::Glance glance;
  const CsvTop& top = ends.top;
  glance.set_separator(top.syntax.separator);
  glance.set_decimal(top.decimal);
  glance.set_titles(top.titles);
  glance.set_header(top.header);
  glance.mutable_names()->Assign(top.names.begin(), top.names.end());
  glance.set_fits_next_row(top.fits_next_row);
  glance.set_rows_begin(top.rows_begin);
  glance.set_footer_bytes(ends.footer_bytes);
  return glance;
}

absl::StatusOr<TableEnds> FromGlance(const internal::Glance& glance, const Options& options) {
  if (!glance.fault().empty()) return absl::InvalidArgumentError(glance.fault());
  return TableEnds{
      .top = {.syntax = {static_cast<char>(glance.separator()), options.quote() != Options::NONE},
              .decimal = glance.decimal(),
              .titles = glance.titles(),
              .header = glance.header(),
              .names = {glance.names().begin(), glance.names().end()},
              .fits_next_row = glance.fits_next_row(),
              .rows_begin = glance.rows_begin()},
      .footer_bytes = glance.footer_bytes()};
}

}  // namespace

const internal::Glance* FileEnds::Recall(const internal::FileLayout& file) const {
  const auto found = glances_.find(file.id());
  return found == glances_.end() ? nullptr : &found->second;
}

absl::StatusOr<Options::Format> FileEnds::Sniff(const internal::FileLayout& file) {
  if (const internal::Glance* glance = Recall(file)) return glance->format();
  RETURN_IF_ERROR(window_.Open(source_, file));
  ASSIGN_OR_RETURN(const std::string_view head, LoadHead(window_));
  return FormatOfContent(head);
}

absl::StatusOr<TableEnds> FileEnds::ReadTable(const internal::FileLayout& file,
                                              const internal::DataLayout& layout,
                                              Decimal fallback) {
  const Options& options = layout.options();
  if (!options.separator().empty() &&
      (options.separator().size() > 1 || !IsSeparator(options.separator()[0]))) {
    return BadInput("--separator takes tab or one of , ; | : ^ ~");
  }
  if (const internal::Glance* glance = Recall(file)) return FromGlance(*glance, options);
  std::vector<std::string> expected;
  // A place is no name, and may well occur in a row of data.
  if (!ParseNumber(options.label_column())) expected.push_back(options.label_column());
  for (const auto& column : layout.encoding().columns()) expected.push_back(column.name());
  RETURN_IF_ERROR(window_.Open(source_, file));
  TableEnds ends;
  ASSIGN_OR_RETURN(ends.top, ReadCsvTop(window_, options, expected));
  if (ends.top.names.empty()) return ends;
  if (ends.top.decimal == Options::DECIMAL_UNSPECIFIED) ends.top.decimal = fallback;
  ASSIGN_OR_RETURN(ends.footer_bytes, FindTotals(window_, ends.top));
  return ends;
}

absl::StatusOr<internal::Glance> FileEnds::TakeGlance(const internal::FileLayout& file,
                                                      const internal::DataLayout& layout) {
  internal::Glance glance;
  ASSIGN_OR_RETURN(const Options::Format sniffed, Sniff(file));
  glance.set_format(sniffed);
  const Options::Format stated = layout.options().format();
  if ((stated != Options::FORMAT_UNSPECIFIED ? stated : FormatOfFile(file.name(), sniffed)) ==
      Options::LIBSVM) {
    return glance;
  }
  // The other files may yet show that this one is not meant as a table.
  const absl::StatusOr<TableEnds> ends = ReadTable(file, layout);
  if (ends.ok()) {
    glance.MergeFrom(ToGlance(*ends));
  } else if (absl::IsInvalidArgument(ends.status())) {
    glance.set_fault(std::string(ends.status().message()));
  } else {
    return ends.status();
  }
  return glance;
}

}  // namespace talweg
