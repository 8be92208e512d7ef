#include <bitset>

#include "tests/fuzz/fuzz_support.h"

namespace talweg {

// The bits of the first byte choose the flags, and the rest is the table.
void Fuzz(std::string_view input) {
  if (input.empty()) return;
  const std::bitset<8> flags(input[0]);
  v1::DataOptions options;
  options.set_format(v1::DataOptions::CSV);
  options.set_label_column(std::string(1, flags[0] ? 'y' : '1'));
  if (flags[1]) options.set_no_header(true);
  if (flags[2]) options.set_quote(v1::DataOptions::NONE);
  if (flags[3]) options.add_text_columns(std::string("2"));
  if (flags[4]) options.set_weight_column(std::string("3"));
  if (flags[5]) options.set_max_bad_rows(input.size());
  options.set_cross_all(flags[6]);
  options.set_all_categorical(flags[7]);
  RequireSameRowsHoweverCut(input.substr(1), options);
}

}  // namespace talweg
