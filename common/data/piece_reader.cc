#include "common/data/piece_reader.h"

#include <algorithm>
#include <utility>

#include "common/base/text.h"
#include "common/data/cell.h"
#include "common/data/number.h"

namespace talweg {
namespace {

// Such as the zeros in a damaged file, or the Ctrl-Z at the end of an old one.
bool IsStrayControl(unsigned char byte) { return byte < ' ' && byte != '\t' && !IsLineEnd(byte); }

}  // namespace

absl::Status PieceReader::Read(const internal::Piece& piece, ParsedRows& rows) {
  if (std::cmp_greater_equal(piece.file(), layout_.files_size()) || piece.begin() > piece.end()) {
    return absl::InternalError("the piece is not part of the data set");
  }
  if (open_file_ != piece.file()) {
    RETURN_IF_ERROR(window_.Open(source_, layout_.files(static_cast<int>(piece.file()))));
    open_file_ = piece.file();
  }
  rows.starts.assign(1, 0);
  rows.values.resize(rows.keys.size());
  rows.labels.clear();
  rows.words.clear();
  rows.word_of_row.clear();
  rows.weights.clear();
  rows.offsets.clear();
  word_numbers_.clear();

  if (piece.begin() < piece.end()) RETURN_IF_ERROR(Parse(piece, rows));

  rows.keys.resize(rows.starts.back());
  rows.values.resize(rows.starts.back());
  if (!rows.words.empty()) rows.word_of_row.resize(rows.size(), ParsedRows::kNumber);
  return absl::OkStatus();
}

absl::Status PieceReader::AddLabel(std::string_view label, const char* place, ParsedRows& rows) {
  const std::optional<double> number = needs_labels() ? ParseNumber(label) : 0.0;
  if (!number) return AddWord(label, place, rows);
  if (rule_ == LabelRule::kNonNegative && *number < 0) {
    return window_.ErrorAt(place, "the label {} is negative, which this loss does not allow",
                           Quoted(label));
  }
  rows.labels.push_back(*number + 0.0);  // -0 and 0 are one class.
  return absl::OkStatus();
}

absl::Status PieceReader::AddWord(std::string_view label, const char* place, ParsedRows& rows) {
  const auto [word, is_new] = word_numbers_.try_emplace(
      absl::string_view(label.data(), label.size()), static_cast<int32_t>(rows.words.size()));
  if (is_new) {
    if (IsMissing(label) || IsFaultyNumber(label)) {
      return window_.ErrorAt(place, "the label {} {}", Quoted(label), WhyNotANumber(label));
    }
    if (rule_ != LabelRule::kAny) {
      return window_.ErrorAt(place, "the label {} is not a number, which this loss needs",
                             Quoted(label));
    }
    if (std::ranges::any_of(label, IsStrayControl)) {
      return window_.ErrorAt(place, "the label {} has a control character", Quoted(label));
    }
    if (!IsUtf8(label)) {
      return window_.ErrorAt(place, "the label {} is not UTF-8 text; save the file as UTF-8",
                             Quoted(label));
    }
    rows.words.emplace_back(label);
  }
  rows.word_of_row.resize(rows.size(), ParsedRows::kNumber);
  rows.word_of_row.push_back(word->second);
  rows.labels.push_back(0);
  return absl::OkStatus();
}

}  // namespace talweg
