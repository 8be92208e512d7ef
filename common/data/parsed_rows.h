#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "talweg/internal/data.pb.h"

namespace talweg {

// The rows of one piece of a file. Reusing one object for many pieces reuses its memory.
struct ParsedRows {
  static constexpr int32_t kNumber = -1;

  // What a hashed key of a table stands for: see feature_keys.h.
  struct Origin {
    uint32_t term;
    // More bits of the hash, to tell whether two features have met in one key.
    uint32_t check;
    uint32_t begin;
    uint32_t length;
  };

  size_t size() const { return labels.size(); }
  std::string_view Spelling(const Origin& origin) const {
    return {spellings.data() + origin.begin, origin.length};
  }

  // Row i has the entries [starts[i], starts[i + 1]). Within a row, keys are distinct and in no
  // particular order. Values are finite; a zero that was written out is kept. In a table, the entry
  // that says that a number is missing directly follows the entry of that number.
  std::vector<uint32_t> starts;
  std::vector<uint64_t> keys;
  std::vector<double> values;

  // Set for the entries with hashed keys. Empty unless a table can have any.
  std::vector<Origin> origins;
  std::vector<char> spellings;

  std::vector<double> labels;
  // Labels that are not numbers: row i has words[word_of_row[i]], unless that index is kNumber.
  // Its label is then 0. Both are empty when all labels are numbers. Words are UTF-8.
  std::vector<std::string> words;
  std::vector<int32_t> word_of_row;

  std::vector<double> weights;  // Positive: rows of weight 0 are left out. Empty without weights.
  std::vector<double> offsets;  // Empty without an offset or an exposure.

  // The column of each word that stood where the layout guessed a number.
  std::vector<uint32_t> stray_words;
  // The cells that TableLayout.kept names, row after row.
  std::vector<std::string> kept;

  internal::BadRows bad_rows;
  // For each bad row, the number of good rows before it.
  std::vector<uint32_t> gaps;
  // The same for each row of weight 0.
  std::vector<uint32_t> weightless;
  // The rows of empty cells, which are read only where labels are not needed.
  uint32_t empty_rows = 0;
};

}  // namespace talweg
