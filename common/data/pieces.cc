#include "common/data/pieces.h"

#include <algorithm>
#include <string_view>

#include "common/base/status.h"
#include "common/data/csv_syntax.h"
#include "common/data/text_window.h"

namespace talweg {

absl::StatusOr<std::vector<internal::Piece>> CutIntoPieces(const internal::DataLayout& layout,
                                                           uint64_t piece_bytes,
                                                           const FileSource& source) {
  // Crosses multiply the entries of a row.
  piece_bytes /= 1 + (layout.encoding().crosses_size() / (1 + layout.encoding().columns_size()));
  // A value in binary takes a third of the bytes, and its piece should still fit the cache.
  constexpr uint64_t kSmallPiece = 64 << 10;
  if (!layout.files().empty() && layout.files(0).arrays() && piece_bytes > kSmallPiece) {
    piece_bytes = std::max(kSmallPiece, piece_bytes / 3);
  }
  // The cap keeps a piece's entries countable in 32 bits.
  piece_bytes = std::clamp<uint64_t>(piece_bytes, 1, TextWindow::kLongestRow);
  std::vector<internal::Piece> pieces;
  TextWindow window;
  for (int number = 0; number < layout.files_size(); ++number) {
    const internal::FileLayout& file = layout.files(number);
    const bool is_csv = layout.options().format() == v1::DataOptions::CSV && !file.arrays();
    if (is_csv) RETURN_IF_ERROR(window.Open(source, file));
    const uint64_t rows_end = file.size() - file.footer_bytes();
    for (uint64_t begin = file.rows_begin(); begin < rows_end; begin = pieces.back().end()) {
      uint64_t end = std::min(rows_end, begin + piece_bytes);
      if (is_csv && end < rows_end) {
        const CsvSyntax syntax =
            SyntaxOf(layout.tables(static_cast<int>(file.table())), layout.options());
        ASSIGN_OR_RETURN(const std::string_view rows,
                         LoadCsvRows(window, syntax, begin, piece_bytes));
        end = std::min(rows_end, begin + rows.size());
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
