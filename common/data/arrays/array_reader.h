#pragma once

#include <cmath>

#include "common/data/arrays/records.h"
#include "common/data/piece_reader.h"

namespace talweg {

// What the readers of matrices and of tables in binary share. `Base` is a PieceReader.
template <class Base>
class ArrayReader : public Base {
 public:
  using Base::Base;

 protected:
  // Loads the records of the piece, and returns its rows.
  absl::StatusOr<ArrayFile::RowRange> LoadRecords(const internal::Piece& piece) {
    RETURN_IF_ERROR(records_.Open(this->window().file(), this->window().name()));
    const ArrayFile::RowRange rows = records_.file().RowsOf(piece);
    RETURN_IF_ERROR(records_.Load(rows));
    return rows;
  }

  // A word is a class as it stands, even if a text file could not tell it from a number.
  absl::Status AddLabelOf(size_t row, size_t column, ParsedRows& rows) {
    const double number = records_.Number(row, column);
    const bool fits = number >= 0 || this->label_rule() != LabelRule::kNonNegative;
    if (std::isfinite(number) && fits) [[likely]] {
      rows.labels.push_back(number + 0.0);
      return absl::OkStatus();
    }
    if (const auto word = records_.Word(row, column);
        word && this->label_rule() == LabelRule::kAny) {
      this->AddClass(*word, rows);
      return absl::OkStatus();
    }
    return this->AddLabel(records_.Text(row, column),
                          std::isfinite(number) ? std::optional(number) : std::nullopt, nowhere(),
                          rows);
  }

  // The place of every cell, for the checks that text shares. They give only the cause of a fault,
  // and ArrayRecords::Blame() adds the row.
  const char* nowhere() { return this->window().text().data(); }
  ArrayRecords& records() { return records_; }

 private:
  ArrayRecords records_;
};

}  // namespace talweg
