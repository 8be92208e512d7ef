#include "client/cli/prediction_csv.h"

#include <fmt/compile.h>

#include "absl/strings/str_replace.h"
#include "common/base/text.h"
#include "common/data/number.h"
#include "common/model/scoring.h"

namespace talweg::cli {
namespace {

// Printable(), but tabs and line breaks stay, since a quoted cell can hold them.
std::string PrintableWithWhitespace(std::string_view text) {
  std::string result;
  for (size_t end = 0; (end = text.find_first_of("\t\r\n")) != std::string_view::npos;) {
    result += Printable(text.substr(0, end)) + text[end];
    text.remove_prefix(end + 1);
  }
  return result + Printable(text);
}

// A cell that a CSV reader, a spreadsheet and a terminal all take as text, or as a plain number.
std::string Cell(const std::string& text) {
  if (ParseNumber(text)) return text;
  // A lone sign, which is a common label, is no formula.
  const size_t first = text.find_first_not_of(' ');
  const bool formula = text.size() > 1 && first != std::string::npos &&
                       std::string_view("=+-@\t\r").find(text[first]) != std::string_view::npos;
  const std::string cell = (formula ? "'" : "") + PrintableWithWhitespace(text);
  const bool plain = !cell.empty() && cell.find_first_of(",;\"\t\r\n") == std::string::npos &&
                     cell.front() != ' ' && cell.back() != ' ';
  return plain ? cell : '"' + absl::StrReplaceAll(cell, {{"\"", "\"\""}}) + '"';
}

}  // namespace

PredictionCsv::PredictionCsv(const v1::Model& model)
    : loss_(MakeLoss(model.problem().loss(), model.classes_size())),
      has_probabilities_(model.problem().loss().kind() == v1::Loss::LOGISTIC),
      header_("prediction") {
  for (const std::string& name : model.classes()) {
    class_cells_.push_back(Cell(name));
    if (has_probabilities_ && loss_->outputs() > 1) header_ += "," + Cell("probability_" + name);
  }
  if (has_probabilities_ && loss_->outputs() == 1) header_ += ",probability";
  header_ += '\n';
}

std::string PredictionCsv::Lines(std::span<double> scores) const {
  const size_t outputs = loss_->outputs();
  const size_t rows = scores.size() / outputs;
  const auto row = [&](size_t i) { return scores.subspan(i * outputs, outputs); };
  // From the scores, since rounding can make two probabilities equal.
  std::vector<size_t> classes(class_cells_.empty() ? 0 : rows);
  for (size_t i = 0; i < classes.size(); ++i) classes[i] = PredictedClass(row(i));
  loss_->ToMeans(scores);

  fmt::memory_buffer text;
  for (size_t i = 0; i < rows; ++i) {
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
