#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "common/data/row_reader.h"
#include "common/data/text_window.h"

namespace talweg {

// What the readers of all formats share: opening a piece's file, labels, and bad rows.
class PieceReader : public RowReader {
 public:
  PieceReader(const internal::DataLayout& layout, const FileSource& source, LabelRule rule)
      : layout_(layout), source_(source), rule_(rule) {
    window_.DeferLocating();
  }

  absl::Status Read(const internal::Piece& piece, ParsedRows& rows) final;

 protected:
  // Adds each row's label, and its end to `starts`. `keys` and `values` arrive with stale entries,
  // which are to be overwritten and are then cut to size: clearing them would cost a second pass.
  virtual absl::Status Parse(const internal::Piece& piece, ParsedRows& rows) = 0;

  // Makes `keys` and `values` at least this long.
  static void MakeRoom(size_t entries, ParsedRows& rows) {
    if (entries > rows.keys.size()) [[unlikely]] {
      rows.keys.resize(entries + 1024);
      rows.values.resize(entries + 1024);
    }
  }

  // Removes the label of a row that has no end in `starts`.
  static void DropUnfinishedRow(ParsedRows& rows);
  // Counts the row, if --max-bad-rows was given. Otherwise returns `fault`.
  absl::Status SkipBadRow(const absl::Status& fault, ParsedRows& rows) const;
  // There is then no need to read on.
  bool TooManyBadRows(const ParsedRows& rows) const {
    return rows.gaps.size() > layout_.options().max_bad_rows();
  }

  // `number` is the label's value, if it has one, and `place` is where it stands in the window.
  absl::Status AddLabel(std::string_view label, std::optional<double> number, const char* place,
                        ParsedRows& rows);
  // Takes any UTF-8 text as the name of a class.
  void AddClass(std::string_view name, ParsedRows& rows);

  std::optional<uint64_t> RepeatedKey(const uint64_t* keys, size_t count);

  const internal::DataLayout& layout() const { return layout_; }
  LabelRule label_rule() const { return rule_; }
  bool needs_labels() const { return rule_ != LabelRule::kIgnored; }
  TextWindow& window() { return window_; }

 private:
  absl::Status AddWord(std::string_view label, const char* place, ParsedRows& rows);

  const internal::DataLayout& layout_;
  const FileSource& source_;
  LabelRule rule_;
  TextWindow window_;
  std::optional<uint32_t> open_file_;
  absl::flat_hash_map<std::string, int32_t> word_numbers_;
  std::vector<uint32_t> slots_;
};

}  // namespace talweg
