#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace talweg {

// The rows of one piece of a file. Reusing one object for many pieces reuses its memory.
struct ParsedRows {
  static constexpr int32_t kNumber = -1;

  size_t size() const { return labels.size(); }

  // Row i has the entries [starts[i], starts[i + 1]). Within a row, keys are distinct and in no
  // particular order. Values are finite; a zero that was written out is kept.
  std::vector<uint32_t> starts;
  std::vector<uint64_t> keys;
  std::vector<double> values;

  std::vector<double> labels;
  // Labels that are not numbers: row i has words[word_of_row[i]], unless that index is kNumber.
  // Both are empty when all labels are numbers. Words are UTF-8.
  std::vector<std::string> words;
  std::vector<int32_t> word_of_row;

  std::vector<double> weights;  // At least 0. Empty without a weight column.
  std::vector<double> offsets;  // Empty without an offset column.
};

}  // namespace talweg
