#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/data/parsed_rows.h"
#include "common/math/loss.h"
#include "talweg/v1/model.pb.h"

namespace talweg::cli {

// Turns a model's scores into the lines that `predict` writes.
class PredictionCsv {
 public:
  // `kept` names the columns of the input that each line starts with.
  PredictionCsv(const v1::Model& model, std::span<const std::string> kept);

  const std::string& header() const { return header_; }
  // Overwrites `scores`. Thread-safe.
  std::string Lines(const ParsedRows& input, std::span<double> scores) const;

 private:
  std::unique_ptr<Loss> loss_;
  bool has_probabilities_;
  size_t kept_columns_;
  std::vector<std::string> class_cells_;
  std::string header_;
};

}  // namespace talweg::cli
