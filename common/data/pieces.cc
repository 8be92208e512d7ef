#include "common/data/pieces.h"

#include <algorithm>
#include <optional>
#include <string_view>

#include "common/base/status.h"
#include "common/data/csv/csv_syntax.h"
#include "common/data/text_window.h"

namespace talweg {
namespace {

// A file's rows, with a mark after every so many bytes. A piece ends with the row that reaches one.
struct Marks {
  size_t count() const { return end > begin ? (end - begin - 1) / spacing : 0; }
  uint64_t At(size_t mark) const { return begin + (mark + 1) * spacing; }

  uint64_t begin;
  uint64_t end;
  uint64_t spacing;
};

// Only a scan from the start of a CSV file can tell which line ends lie within quotes. So threads
// scan ahead from line ends that probably do not, and their finding is used if that proves right.
class CsvCutter {
 public:
  CsvCutter(CsvSyntax syntax, Marks marks)
      : syntax_(syntax), marks_(marks), guesses_(marks.count()) {}

  absl::Status Open(const FileSource& source, const internal::FileLayout& file, ThreadPool& pool) {
    RETURN_IF_ERROR(window_.Open(source, file));
    const size_t threads = std::min<size_t>(pool.threads(), guesses_.size() / 2);
    if (threads < 2) return absl::OkStatus();
    pool.ParallelFor(threads, [&](size_t thread) {
      TextWindow window;
      window.Open(window_.file(), window_.name());
      window.DeferLocating();
      for (size_t mark = 1 + thread; mark < guesses_.size(); mark += threads) {
        guesses_[mark] = GuessPiece(window, mark).value_or(Guess());
      }
    });
    return absl::OkStatus();
  }

  // Of the piece that starts at `begin`, before `mark`.
  absl::StatusOr<uint64_t> End(uint64_t begin, size_t mark) {
    if (guesses_[mark].begin == begin) return guesses_[mark].end;
    return Scan(window_, begin, mark);
  }

 private:
  struct Guess {
    uint64_t begin = UINT64_MAX;
    uint64_t end = 0;
  };

  absl::StatusOr<uint64_t> Scan(TextWindow& window, uint64_t begin, size_t mark) const {
    ASSIGN_OR_RETURN(const std::string_view rows,
                     LoadCsvRows(window, syntax_, begin, marks_.At(mark) - begin));
    return begin + rows.size();
  }

  absl::StatusOr<Guess> GuessPiece(TextWindow& window, size_t mark) const {
    constexpr uint64_t kLongRow = 16 << 10;
    RETURN_IF_ERROR(window.Load(marks_.At(mark - 1) - 1, std::min(kLongRow, marks_.spacing)));
    const std::string_view text = window.text();
    const auto* line_end = std::ranges::find_if(text, IsLineEnd);
    if (line_end == text.end()) return Guess();
    const uint64_t begin = window.OffsetOf(line_end) + 1;
    ASSIGN_OR_RETURN(const uint64_t end, Scan(window, begin, mark));
    return Guess{begin, end};
  }

  CsvSyntax syntax_;
  Marks marks_;
  std::vector<Guess> guesses_;  // Of the piece that ends at each mark.
  TextWindow window_;
};

}  // namespace

absl::StatusOr<std::vector<internal::Piece>> CutIntoPieces(const internal::DataLayout& layout,
                                                           uint64_t piece_bytes,
                                                           const FileSource& source,
                                                           ThreadPool& pool) {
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
  for (int number = 0; number < layout.files_size(); ++number) {
    const internal::FileLayout& file = layout.files(number);
    const Marks marks{file.rows_begin(), file.size() - file.footer_bytes(), piece_bytes};
    std::optional<CsvCutter> csv;
    if (layout.options().format() == v1::DataOptions::CSV && !file.arrays() && marks.count() > 0) {
      csv.emplace(SyntaxOf(layout.tables(static_cast<int>(file.table())), layout.options()), marks);
      RETURN_IF_ERROR(csv->Open(source, file, pool));
    }
    for (uint64_t begin = marks.begin; begin < marks.end; begin = pieces.back().end()) {
      const size_t mark = (begin - marks.begin) / marks.spacing;
      uint64_t end = marks.At(mark);
      if (csv && end < marks.end) {
        ASSIGN_OR_RETURN(end, csv->End(begin, mark));
      }
      internal::Piece& piece = pieces.emplace_back();
      piece.set_file(number);
      piece.set_begin(begin);
      piece.set_end(std::min(end, marks.end));
    }
  }
  return pieces;
}

}  // namespace talweg
