#include "common/data/arrays/array_table_reader.h"

#include <algorithm>
#include <cmath>

namespace talweg {

absl::Status ArrayTableReader::Parse(const internal::Piece& piece, ParsedRows& rows) {
  RETURN_IF_ERROR(LoadRecords(piece).status());
  Start(piece, /*is_utf8=*/true, rows);
  if (steps().size() != records().file().columns.size()) {
    return records().file().Damaged("its columns have changed");
  }
  const size_t weights = std::ranges::find(steps(), Column::WEIGHT, &Step::role) - steps().begin();
  for (size_t row = 0; row < records().size(); ++row) {
    // A row of weight 0 counts as deleted, with whatever faults it has.
    if (weights < steps().size() && records().Number(row, weights) == 0) {
      rows.weightless.push_back(rows.size());
      continue;
    }
    if (const absl::Status fault = TakeRow(row, rows); !fault.ok()) {
      return records().Blame(row, MessageOf(fault));
    }
  }
  return absl::OkStatus();
}

absl::Status ArrayTableReader::TakeRow(size_t row, ParsedRows& rows) {
  MakeRoomFor(0, rows);
  RowScalars scalars;
  const std::span all_steps = steps();
  for (size_t column = 0; column < all_steps.size(); ++column) {
    const Step& step = all_steps[column];
    if (step.type == v1::Encoding::Column::NUMBER && !step.crossed) {
      if (const double number = records().Number(row, column); std::isfinite(number)) [[likely]] {
        writer().AddNumber(step.position, number);
        continue;
      }
    }
    if (step.role == Column::FEATURE) {
      RETURN_IF_ERROR(AddFeatures(step, records().Text(row, column), nowhere(), rows));
    } else if (step.role == Column::LABEL) {
      RETURN_IF_ERROR(AddLabelOf(row, column, rows));
    } else if (step.role != Column::SKIPPED) {
      RETURN_IF_ERROR(TakeScalar(step, row, column, scalars));
    }
  }
  AddCrosses();
  EndRow(scalars, rows);
  return absl::OkStatus();
}

absl::Status ArrayTableReader::TakeScalar(const Step& step, size_t row, size_t column,
                                          RowScalars& scalars) {
  const double number = records().Number(row, column);
  if (step.role == Column::WEIGHT && HasWords(records().file().columns[column].type)) {
    return BadInput("the weights are words, not numbers");
  }
  if (std::isfinite(number) && TakesScalar(step, number, scalars)) return absl::OkStatus();
  return AddScalar(step, records().Text(row, column), nowhere(), scalars);
}

}  // namespace talweg
