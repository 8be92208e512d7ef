#include "common/data/piece_reader.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "common/base/text.h"
#include "common/base/vectorised.h"
#include "common/data/tables/cell.h"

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
  rows.weightless.clear();
  rows.empty_rows = 0;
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
  if (!word_numbers_.contains(text)) {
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
  }
  AddClass(label, rows);
  return absl::OkStatus();
}

void PieceReader::AddClass(std::string_view name, ParsedRows& rows) {
  const auto [word, is_new] = word_numbers_.try_emplace(absl::string_view(name.data(), name.size()),
                                                        static_cast<int32_t>(rows.words.size()));
  if (is_new) rows.words.emplace_back(name);
  rows.word_of_row.resize(rows.size(), ParsedRows::kNumber);
  rows.word_of_row.push_back(word->second);
  rows.labels.push_back(0);
}

std::optional<uint64_t> PieceReader::RepeatedKey(const uint64_t* keys, size_t count) {
  // Most rows ascend. The signs of the differences tell, with no branch to keep it from vectors.
  const uint64_t signs = Vectorised([=] {
    uint64_t bits = count > 0 ? keys[0] : 0;
    for (size_t i = 1; i < count; ++i) bits |= keys[i] | (keys[i] - keys[i - 1] - 1);
    return bits;
  });
  if (signs >> 63 == 0) return std::nullopt;
  // Open addressing; a slot holds a position in `keys`, plus one.
  const int bits = std::countr_zero(std::bit_ceil(4 * count));
  slots_.assign(size_t{1} << bits, 0);
  for (uint32_t i = 0; i < count; ++i) {
    size_t slot = keys[i] * 0x9E3779B97F4A7C15 >> (64 - bits);
    for (; slots_[slot] != 0; slot = (slot + 1) & (slots_.size() - 1)) {
      if (keys[slots_[slot] - 1] == keys[i]) return keys[i];
    }
    slots_[slot] = i + 1;
  }
  return std::nullopt;
}

}  // namespace talweg
