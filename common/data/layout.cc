#include "common/data/layout.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/arrays/array_layout.h"
#include "common/data/csv/csv_columns.h"
#include "common/data/csv/csv_footer.h"
#include "common/data/csv/csv_header.h"
#include "common/data/csv/csv_syntax.h"
#include "common/data/format.h"
#include "common/data/glance.h"
#include "common/data/text_window.h"

namespace talweg {
namespace {

using Format = v1::DataOptions::Format;

constexpr Format kUnknown = v1::DataOptions::FORMAT_UNSPECIFIED;

std::string_view Describe(Format format) {
  return format == v1::DataOptions::CSV ? "a table" : "LIBSVM";
}

internal::DataLayout NewLayout(std::vector<internal::FileLayout> files,
                               const v1::DataOptions& options) {
  internal::DataLayout layout;
  for (internal::FileLayout& file : files) *layout.add_files() = std::move(file);
  *layout.mutable_options() = options;
  return layout;
}

absl::StatusOr<Format> ChooseFormat(const internal::DataLayout& layout, FileEnds& ends) {
  Format chosen = layout.options().format();
  std::string_view witness;
  for (const internal::FileLayout& file : layout.files()) {
    ASSIGN_OR_RETURN(const Format sniffed, ends.Sniff(file));
    const Format format = FormatOfFile(file.name(), sniffed);
    if (layout.options().format() != kUnknown || format == kUnknown || format == chosen) continue;
    if (chosen != kUnknown) {
      return BadInput("{} looks like {}, but {} like {}; if they are alike, say so with --format",
                      witness, Describe(chosen), file.name(), Describe(format));
    }
    chosen = format;
    witness = file.name();
  }
  if (chosen != kUnknown) return chosen;
  return FirstTableFlag(layout.options()) == nullptr ? v1::DataOptions::LIBSVM
                                                     : v1::DataOptions::CSV;
}

// Without a header, new rows follow the training data's columns, with or without the label.
absl::Status NameAsInTraining(const std::string& file, const v1::Model& model, CsvTop& top) {
  std::vector<std::string> names(model.encoding().header().begin(),
                                 model.encoding().header().end());
  if (top.names.size() + 1 == names.size()) std::erase(names, model.data().label_column());
  if (top.names.size() != names.size()) {
    return BadInput("{} has {} columns, but without a header it needs the {} of the training data",
                    file, top.names.size(), model.encoding().header_size());
  }
  top.names = std::move(names);
  return absl::OkStatus();
}

// Tells of the first of many files that had something left out.
struct Omission {
  void Add(const std::string& file) {
    if (files++ == 0) first = file;
  }
  void Report(std::string_view what, internal::DataLayout& layout) const {
    if (files == 0) return;
    layout.add_notices(fmt::format("left out {} of {}{}", what, first,
                                   files > 1 ? fmt::format(" and of {} more", files - 1) : ""));
  }

  size_t files = 0;
  std::string first;
};

// One header for each run of files that share it, to which the files' `table` then refers.
// `model` is null in training.
absl::StatusOr<std::vector<CsvHeader>> ReadHeaders(internal::DataLayout& layout,
                                                   const v1::Model* model, FileEnds& ends) {
  const v1::DataOptions& options = layout.options();
  const Decimal remembered =
      model != nullptr ? model->data().decimal() : v1::DataOptions::DECIMAL_UNSPECIFIED;
  std::vector<CsvHeader> headers;
  Omission titles;
  Omission totals;
  for (internal::FileLayout& file : *layout.mutable_files()) {
    ASSIGN_OR_RETURN(TableEnds table, ends.ReadTable(file, layout, remembered));
    auto& [top, footer_bytes] = table;
    file.set_rows_begin(top.rows_begin);
    if (top.names.empty()) continue;
    if (model != nullptr && options.no_header()) {
      RETURN_IF_ERROR(NameAsInTraining(file.name(), *model, top));
      file.set_rows_begin(top.text_begin);  // The first rows may be of empty cells.
    }
    file.set_footer_bytes(footer_bytes);
    file.set_decimal(top.decimal);
    if (top.titles > 0) titles.Add(file.name());
    if (footer_bytes > 0) totals.Add(file.name());
    if (headers.empty() || headers.back().names() != top.names ||
        headers.back().top().syntax.separator != top.syntax.separator) {
      if (!headers.empty()) top.sample.clear();  // Types are guessed from the first.
      headers.emplace_back(file.name(), std::move(top));
    }
    file.set_table(headers.size() - 1);
  }
  titles.Report("the title above the header", layout);
  totals.Report("the row of totals at the end", layout);
  return headers;
}

// Rows of empty cells get predictions, but for those that spreadsheets leave at the end of a file.
absl::Status LeaveOutEmptyEnds(const std::vector<CsvHeader>& headers, const FileSource& source,
                               internal::DataLayout& layout) {
  Omission empty_rows;
  TextWindow window;
  for (internal::FileLayout& file : *layout.mutable_files()) {
    if (file.rows_begin() == file.size()) continue;
    RETURN_IF_ERROR(window.Open(source, file));
    ASSIGN_OR_RETURN(const EmptyEnd end,
                     FindEmptyEnd(window, headers[file.table()].top().syntax, file.rows_begin(),
                                  file.size() - file.footer_bytes()));
    file.set_footer_bytes(file.footer_bytes() + end.bytes);
    if (end.has_cells) empty_rows.Add(file.name());
  }
  empty_rows.Report("the rows of empty cells at the end", layout);
  return absl::OkStatus();
}

}  // namespace

v1::DataOptions OptionsForModel(v1::DataOptions options) {
  options.clear_max_bad_rows();
  options.clear_separator();
  return options;
}

const char* FirstTableFlag(const v1::DataOptions& options) {
  const auto flags = std::to_array<std::pair<const char*, bool>>(
      {{"--label", !options.label_column().empty()},
       {"--weight", !options.weight_column().empty()},
       {"--offset", !options.offset_column().empty()},
       {"--exposure", !options.exposure_column().empty()},
       {"--ignore", !options.ignored_columns().empty()},
       {"--categorical", options.all_categorical() || !options.categorical_columns().empty()},
       {"--text", !options.text_columns().empty()},
       {"--cross", options.cross_all() || !options.crosses().empty()},
       {"--min-count", options.min_count() > 0},
       {options.no_header() ? "--no-header" : "--header", options.has_no_header()},
       {"--separator", !options.separator().empty()},
       {"--quote", options.quote() != v1::DataOptions::QUOTE_UNSPECIFIED},
       {"--decimal", options.decimal() != v1::DataOptions::DECIMAL_UNSPECIFIED}});
  for (const auto& [flag, given] : flags) {
    if (given) return flag;
  }
  return nullptr;
}

absl::StatusOr<internal::DataLayout> InspectFiles(std::vector<internal::FileLayout> files,
                                                  const v1::DataOptions& options,
                                                  const FileSource& source) {
  FileEnds ends(source);
  return InspectFiles(std::move(files), options, ends);
}

absl::StatusOr<internal::DataLayout> InspectFiles(std::vector<internal::FileLayout> files,
                                                  const v1::DataOptions& options, FileEnds& ends) {
  internal::DataLayout layout = NewLayout(std::move(files), options);
  if (!layout.files().empty() && ends.IsAtHand(layout.files(0))) {
    ASSIGN_OR_RETURN(const bool arrays, HoldsArrays(layout, ends.source()));
    if (arrays) return InspectArrays(std::move(layout), ends.source());
  }
  ASSIGN_OR_RETURN(const Format format, ChooseFormat(layout, ends));
  layout.mutable_options()->set_format(format);
  if (format == v1::DataOptions::CSV) {
    ASSIGN_OR_RETURN(const std::vector<CsvHeader> headers, ReadHeaders(layout, nullptr, ends));
    if (!headers.empty()) RETURN_IF_ERROR(ChooseColumns(headers, layout));
    RETURN_IF_ERROR(AddTables(headers, {}, layout));
  } else if (const char* flag = FirstTableFlag(options)) {
    return BadInput("{} is for tables, but the data is LIBSVM", flag);
  }
  return layout;
}

bool IsSoundFile(const internal::FileLayout& file, const internal::DataLayout& layout) {
  if (file.rows_begin() > file.size() || file.footer_bytes() > file.size() - file.rows_begin()) {
    return false;
  }
  return layout.options().format() != v1::DataOptions::CSV || file.rows_begin() == file.size() ||
         std::cmp_less(file.table(), layout.tables_size());
}

absl::StatusOr<internal::DataLayout> InspectFilesForModel(std::vector<internal::FileLayout> files,
                                                          const v1::Model& model, Purpose purpose,
                                                          const FileSource& source,
                                                          const ScoringFlags& flags) {
  internal::DataLayout layout = NewLayout(std::move(files), model.data());
  v1::DataOptions& options = *layout.mutable_options();
  options.set_decimal(flags.decimal);
  if (options.format() == kUnknown) options.set_format(v1::DataOptions::LIBSVM);
  ASSIGN_OR_RETURN(const bool arrays, HoldsArrays(layout, source));
  FileEnds ends(source);
  for (const internal::FileLayout& file : layout.files()) {
    if (arrays) break;
    ASSIGN_OR_RETURN(const Format format, ends.Sniff(file));
    if (format != kUnknown && format != options.format() &&
        FormatOfName(file.name()) != options.format()) {
      return BadInput("{} looks like {}, but the model was trained on {}", file.name(),
                      Describe(format), Describe(options.format()));
    }
  }
  if (arrays && !flags.kept.empty()) return BadInput("--keep is for text, but the data is arrays");
  if (!arrays && options.format() != v1::DataOptions::CSV) return layout;

  *layout.mutable_encoding() = model.encoding();
  ASSIGN_OR_RETURN(const std::vector<CsvHeader> headers,
                   arrays ? ReadArrayHeaders(layout, source) : ReadHeaders(layout, &model, ends));
  const auto has_weight = [&](const CsvHeader& top) { return top.Has(options.weight_column()); };
  if (purpose == Purpose::kPredict) {
    if (!arrays) RETURN_IF_ERROR(LeaveOutEmptyEnds(headers, source, layout));
    options.clear_label_column();
    options.clear_weight_column();
  } else if (!options.weight_column().empty() && std::ranges::none_of(headers, has_weight)) {
    layout.add_notices(fmt::format("the data has no column {}, so every row has weight 1",
                                   Quoted(options.weight_column())));
    options.clear_weight_column();
  }
  RETURN_IF_ERROR(AddTables(headers, flags.kept, layout));
  return layout;
}

}  // namespace talweg
