#include "client/cli/prediction_csv.h"

#include <fmt/compile.h>

#include "client/cli/csv_cell.h"
#include "common/model/scoring.h"

namespace talweg::cli {

PredictionCsv::PredictionCsv(const v1::Model& model, std::span<const std::string> kept)
    : loss_(MakeLoss(model.problem().loss(), model.classes_size())),
      has_probabilities_(model.problem().loss().kind() == v1::Loss::LOGISTIC),
      kept_columns_(kept.size()) {
  for (const std::string& name : kept) header_ += CsvCell(name) + ',';
  header_ += "prediction";
  for (const std::string& name : model.classes()) {
    class_cells_.push_back(CsvCell(name));
    if (has_probabilities_ && loss_->outputs() > 1) header_ += "," + CsvCell("probability_" + name);
  }
  if (has_probabilities_ && loss_->outputs() == 1) header_ += ",probability";
  header_ += '\n';
}

std::string PredictionCsv::Lines(const ParsedRows& input, std::span<double> scores) const {
  const size_t outputs = loss_->outputs();
  const size_t rows = scores.size() / outputs;
  const auto row = [&](size_t i) { return scores.subspan(i * outputs, outputs); };
  // From the scores, since rounding can make two probabilities equal.
  std::vector<size_t> classes(class_cells_.empty() ? 0 : rows);
  for (size_t i = 0; i < classes.size(); ++i) classes[i] = PredictedClass(row(i));
  loss_->ToMeans(scores);

  fmt::memory_buffer text;
  auto kept = input.kept.begin();
  const auto add_kept_cells = [&] {
    for (size_t k = 0; k < kept_columns_; ++k) text.append(CsvCell(*kept++) + ',');
  };
  auto gap = input.gaps.begin();
  for (size_t i = 0;; ++i) {
    // A bad row keeps its place. NA is read as missing everywhere, while an empty line is skipped.
    for (; gap != input.gaps.end() && *gap == i; ++gap) {
      add_kept_cells();
      text.append(std::string_view("NA"));
      for (size_t k = 0; has_probabilities_ && k < outputs; ++k)
        text.append(std::string_view(",NA"));
      text.push_back('\n');
    }
    if (i == rows) break;
    add_kept_cells();
    if (class_cells_.empty()) {
      fmt::format_to(fmt::appender(text), FMT_COMPILE("{}"), scores[i]);
    } else {
      text.append(class_cells_[classes[i]]);
    }
    if (has_probabilities_) {
      for (const double p : row(i)) fmt::format_to(fmt::appender(text), FMT_COMPILE(",{}"), p);
    }
    text.push_back('\n');
  }
  return fmt::to_string(text);
}

}  // namespace talweg::cli
