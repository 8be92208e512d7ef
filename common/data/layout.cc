#include "common/data/layout.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/csv_columns.h"
#include "common/data/csv_header.h"
#include "common/data/csv_syntax.h"
#include "common/data/format.h"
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

// Fails for a file that is not text.
absl::StatusOr<Format> SniffContent(const internal::FileLayout& file, const FileSource& source) {
  TextWindow window;
  RETURN_IF_ERROR(window.Open(source, file));
  ASSIGN_OR_RETURN(const std::string_view head, LoadHead(window));
  return FormatOfContent(head);
}

absl::StatusOr<Format> ChooseFormat(const internal::DataLayout& layout, const FileSource& source) {
  Format chosen = layout.options().format();
  std::string_view witness;
  for (const internal::FileLayout& file : layout.files()) {
    ASSIGN_OR_RETURN(Format format, SniffContent(file, source));
    if (FormatOfName(file.name()) != kUnknown) format = FormatOfName(file.name());
    if (layout.options().format() != kUnknown || format == kUnknown || format == chosen) continue;
    if (chosen != kUnknown) {
      return BadInput("{} looks like {}, but {} like {}; if they are alike, say so with --format",
                      witness, Describe(chosen), file.name(), Describe(format));
    }
    chosen = format;
    witness = file.name();
  }
  if (chosen != kUnknown) return chosen;
  return layout.options().label_column().empty() ? v1::DataOptions::LIBSVM : v1::DataOptions::CSV;
}

// One header for each run of files that share it, to which the files' `table` then refers.
absl::StatusOr<std::vector<CsvHeader>> ReadHeaders(internal::DataLayout& layout,
                                                   const FileSource& source) {
  std::vector<CsvHeader> headers;
  TextWindow window;
  for (internal::FileLayout& file : *layout.mutable_files()) {
    RETURN_IF_ERROR(window.Open(source, file));
    ASSIGN_OR_RETURN(CsvHeader header, CsvHeader::Read(window));
    file.set_rows_begin(header.names().empty() ? file.size() : header.rows_begin());
    if (header.names().empty()) continue;
    if (headers.empty() || headers.back().names() != header.names() ||
        headers.back().separator() != header.separator()) {
      headers.push_back(std::move(header));
    }
    file.set_table(headers.size() - 1);
  }
  return headers;
}

absl::Status AddTables(const std::vector<CsvHeader>& headers, internal::DataLayout& layout) {
  for (const CsvHeader& header : headers) {
    ASSIGN_OR_RETURN(*layout.add_tables(), MatchColumns(header, layout));
  }
  return absl::OkStatus();
}

// Keys that the model lacks get an empty name, which matches no column.
absl::Status TakeFeatureNames(const v1::Model& model, internal::DataLayout& layout) {
  for (int i = 0; i < model.feature_keys_size(); ++i) {
    const uint64_t key = model.feature_keys(i);
    if (i >= model.feature_names_size() || key >= TextWindow::kLongestRow) {
      return BadInput("the model does not name its columns");
    }
    while (std::cmp_less_equal(layout.feature_names_size(), key)) layout.add_feature_names();
    layout.set_feature_names(static_cast<int>(key), model.feature_names(i));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<internal::DataLayout> InspectFiles(std::vector<internal::FileLayout> files,
                                                  const v1::DataOptions& options,
                                                  const FileSource& source) {
  internal::DataLayout layout = NewLayout(std::move(files), options);
  ASSIGN_OR_RETURN(const Format format, ChooseFormat(layout, source));
  layout.mutable_options()->set_format(format);
  if (format == v1::DataOptions::CSV) {
    ASSIGN_OR_RETURN(const std::vector<CsvHeader> headers, ReadHeaders(layout, source));
    if (!headers.empty()) RETURN_IF_ERROR(ChooseColumns(headers, layout));
    RETURN_IF_ERROR(AddTables(headers, layout));
  } else if (!options.label_column().empty() || !options.weight_column().empty() ||
             !options.offset_column().empty() || !options.ignored_columns().empty()) {
    return BadInput(
        "--label, --weight, --offset and --ignore are for tables, but the data is LIBSVM");
  }
  return layout;
}

absl::StatusOr<internal::DataLayout> InspectFilesForModel(std::vector<internal::FileLayout> files,
                                                          const v1::Model& model, Purpose purpose,
                                                          const FileSource& source) {
  internal::DataLayout layout = NewLayout(std::move(files), model.data());
  v1::DataOptions& options = *layout.mutable_options();
  if (options.format() == kUnknown) options.set_format(v1::DataOptions::LIBSVM);
  for (const internal::FileLayout& file : layout.files()) {
    ASSIGN_OR_RETURN(const Format format, SniffContent(file, source));
    if (format != kUnknown && format != options.format() &&
        FormatOfName(file.name()) != options.format()) {
      return BadInput("{} looks like {}, but the model was trained on {}", file.name(),
                      Describe(format), Describe(options.format()));
    }
  }
  if (options.format() != v1::DataOptions::CSV) return layout;

  ASSIGN_OR_RETURN(const std::vector<CsvHeader> headers, ReadHeaders(layout, source));
  const auto has_weight = [&](const CsvHeader& top) { return top.Has(options.weight_column()); };
  if (purpose == Purpose::kPredict) {
    options.clear_label_column();
    options.clear_weight_column();
  } else if (!options.weight_column().empty() && std::ranges::none_of(headers, has_weight)) {
    layout.add_notices(fmt::format("the data has no column {}, so every row has weight 1",
                                   Quoted(options.weight_column())));
    options.clear_weight_column();
  }
  RETURN_IF_ERROR(TakeFeatureNames(model, layout));
  RETURN_IF_ERROR(AddTables(headers, layout));
  return layout;
}

absl::StatusOr<std::vector<internal::Piece>> CutIntoPieces(const internal::DataLayout& layout,
                                                           uint64_t piece_bytes,
                                                           const FileSource& source) {
  // The cap keeps a piece's entries countable in 32 bits.
  piece_bytes = std::clamp<uint64_t>(piece_bytes, 1, TextWindow::kLongestRow);
  const bool is_table = layout.options().format() == v1::DataOptions::CSV;
  std::vector<internal::Piece> pieces;
  TextWindow window;
  for (int number = 0; number < layout.files_size(); ++number) {
    const internal::FileLayout& file = layout.files(number);
    if (is_table) RETURN_IF_ERROR(window.Open(source, file));
    for (uint64_t begin = file.rows_begin(); begin < file.size(); begin = pieces.back().end()) {
      uint64_t end = std::min(file.size(), begin + piece_bytes);
      if (is_table && end < file.size()) {
        const char separator = layout.tables(static_cast<int>(file.table())).separator()[0];
        ASSIGN_OR_RETURN(const std::string_view rows,
                         LoadCsvRows(window, separator, begin, piece_bytes));
        end = begin + rows.size();
      }
      internal::Piece& piece = pieces.emplace_back();
      piece.set_file(number);
      piece.set_begin(begin);
      piece.set_end(end);
    }
  }
  return pieces;
}

}  // namespace talweg
