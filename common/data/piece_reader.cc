#include "common/data/piece_reader.h"

#include <algorithm>
#include <utility>

#include "common/base/text.h"
#include "common/data/cell.h"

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
  rows.stray_words.clear();
  rows.kept.clear();
  rows.bad_rows.Clear();
  rows.bad_rows.set_file(piece.file());
  rows.gaps.clear();
  word_numbers_.clear();

  if (absl::Status status = piece.begin() < piece.end() ? Parse(piece, rows) : absl::OkStatus();
      !status.ok()) {
    const std::optional<uint64_t> offset = TextWindow::DeferredOffset(status);
    return offset ? window_.Locate(*offset, MessageOf(status)) : status;
  }

  rows.keys.resize(rows.starts.back());
  rows.values.resize(rows.starts.back());
  if (!rows.words.empty()) rows.word_of_row.resize(rows.size(), ParsedRows::kNumber);
  return absl::OkStatus();
}

void PieceReader::DropUnfinishedRow(ParsedRows& rows) {
  rows.labels.resize(rows.starts.size() - 1);
  if (rows.word_of_row.size() > rows.size()) rows.word_of_row.pop_back();
}

absl::Status PieceReader::SkipBadRow(const absl::Status& fault, ParsedRows& rows) const {
  const std::optional<uint64_t> offset = TextWindow::DeferredOffset(fault);
  if (!offset || layout_.options().max_bad_rows() == 0) return fault;
  if (rows.gaps.empty()) {
    rows.bad_rows.set_offset(*offset);
    rows.bad_rows.set_cause(std::string(fault.message()));
  }
  rows.gaps.push_back(rows.size());
  rows.bad_rows.set_count(rows.gaps.size());
  return absl::OkStatus();
}

absl::Status PieceReader::AddLabel(std::string_view label, std::optional<double> number,
                                   const char* place, ParsedRows& rows) {
  if (!needs_labels()) number = 0;
  if (!number) return AddWord(label, place, rows);
  if (rule_ == LabelRule::kNonNegative && *number < 0) {
    return window_.ErrorAt(place, "the label {} is negative, which this loss does not allow",
                           Quoted(label));
  }
  rows.labels.push_back(*number + 0.0);  // -0 and 0 are one class.
  return absl::OkStatus();
}

absl::Status PieceReader::AddWord(std::string_view label, const char* place, ParsedRows& rows) {
  const absl::string_view text(label.data(), label.size());
  auto word = word_numbers_.find(text);
  if (word == word_numbers_.end()) {
    if (IsMissing(label) || LooksLikeNumber(label)) {
      const bool table = layout_.options().format() == v1::DataOptions::CSV;
      return window_.ErrorAt(place, "the label {} {}", Quoted(label),
                             table ? WhyNotACellNumber(label) : WhyNotANumber(label));
    }
    if (rule_ != LabelRule::kAny) {
      return window_.ErrorAt(
          place, "the label {} is not a number; to take labels as classes, use --loss logistic",
          Quoted(label));
    }
    if (std::ranges::any_of(label, IsStrayControl)) {
      return window_.ErrorAt(place, "the label {} has a control character", Quoted(label));
    }
    if (!IsUtf8(label)) {
      return window_.ErrorAt(place, "the label {} is not UTF-8 text; save the file as UTF-8",
                             Quoted(label));
    }
    word = word_numbers_.emplace(text, static_cast<int32_t>(rows.words.size())).first;
    rows.words.emplace_back(label);
  }
  rows.word_of_row.resize(rows.size(), ParsedRows::kNumber);
  rows.word_of_row.push_back(word->second);
  rows.labels.push_back(0);
  return absl::OkStatus();
}

}  // namespace talweg
