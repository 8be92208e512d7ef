#include "common/data/arrays/records.h"

#include <fmt/compile.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "common/base/text.h"
#include "common/data/tables/cell.h"

namespace talweg {

absl::Status ArrayRecords::Open(const std::shared_ptr<const File>& file, const std::string& name) {
  if (file == file_.file && name == file_.name) return absl::OkStatus();
  ASSIGN_OR_RETURN(file_, ArrayFile::Open(file, name));
  words_.assign(file_.columns.size(), {});
  return absl::OkStatus();
}

absl::Status ArrayRecords::Load(ArrayFile::RowRange rows) {
  rows_ = rows;
  RETURN_IF_ERROR(file_.Read(file_.records_at + rows.begin * file_.record_bytes,
                             rows.size() * file_.record_bytes, bytes_));
  for (size_t column = 0; column < file_.columns.size(); ++column) {
    if (HasWords(file_.columns[column].type)) RETURN_IF_ERROR(LoadWords(column));
  }
  return absl::OkStatus();
}

absl::Status ArrayRecords::LoadWords(size_t column) {
  const uint32_t all = file_.columns[column].words;
  uint32_t first = all;
  uint32_t end = 0;
  for (size_t row = 0; row < size(); ++row) {
    const auto code = LoadUnaligned<int32_t>(Cell(row, column));
    if (code < 0) continue;
    first = std::min<uint32_t>(first, code);
    end = std::max(end, static_cast<uint32_t>(code) + 1);
  }
  if (end > all) return file_.Damaged("a cell refers to a word that it does not have");
  Words& words = words_[column];
  if (end == 0 || (first >= words.first && end - words.first < words.starts.size())) {
    return absl::OkStatus();
  }
  // Texts, each used once and in order, come a piece at a time. Categories come all at once.
  const bool in_order = end - first <= size() && all > 4 * size();
  Words loaded;
  RETURN_IF_ERROR(ReadWords(column, in_order ? first : 0, in_order ? end - first : all, loaded));
  words = std::move(loaded);
  return absl::OkStatus();
}

absl::Status ArrayRecords::ReadWords(size_t column, uint32_t first, uint32_t count,
                                     Words& words) const {
  const ArrayFile::Column& stored = file_.columns[column];
  words.first = first;
  std::vector<uint64_t>& starts = words.starts;
  RETURN_IF_ERROR(
      file_.Read(stored.word_starts_at + first * sizeof(uint64_t), size_t{count} + 1, starts));
  if (!std::ranges::is_sorted(starts) || starts.back() > stored.word_bytes) {
    return file_.Damaged("a list of words makes no sense");
  }
  const uint64_t base = starts.front();
  RETURN_IF_ERROR(file_.Read(stored.words_at + base, starts.back() - base, words.bytes));
  for (uint64_t& start : starts) start -= base;
  const auto splits_a_character = [&](uint64_t start) {
    return start < words.bytes.size() && (words.bytes[start] & 0xC0) == 0x80;
  };
  if (!IsUtf8({words.bytes.data(), words.bytes.size()}) ||
      std::ranges::any_of(starts, splits_a_character)) {
    return BadInput("the column {} of {} is not UTF-8 text", Quoted(stored.name), file_.name);
  }
  return absl::OkStatus();
}

std::optional<std::string_view> ArrayRecords::Word(size_t row, size_t column) const {
  if (!HasWords(file_.columns[column].type)) return std::nullopt;
  const auto code = LoadUnaligned<int32_t>(Cell(row, column));
  if (code < 0) return std::nullopt;
  const Words& words = words_[column];
  const uint64_t* start = &words.starts[code - words.first];
  return std::string_view(words.bytes.data() + start[0], start[1] - start[0]);
}

std::string_view ArrayRecords::Text(size_t row, size_t column) {
  const CellType type = file_.columns[column].type;
  if (HasWords(type)) return Trimmed(Word(row, column).value_or(""));
  const auto spell = [&](auto number) -> std::string_view {
    text_.clear();
    fmt::format_to(std::back_inserter(text_), FMT_COMPILE("{}"), number);
    return text_;
  };
  const double number = Number(row, column);
  if (std::isnan(number)) return "NaN";
  if (type == CellType::kInt64) return spell(LoadUnaligned<int64_t>(Cell(row, column)));
  return type == CellType::kFloat32 ? spell(static_cast<float>(number)) : spell(number);
}

}  // namespace talweg
