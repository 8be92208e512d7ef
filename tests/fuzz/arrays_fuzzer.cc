#include "tests/fuzz/fuzz_support.h"

namespace talweg {

// A table needs its label named, and a matrix refuses that, so the input is read in both ways.
void Fuzz(std::string_view input) {
  v1::DataOptions options;
  RequireSameRowsHoweverCut(input, options, /*same_error=*/false);
  options.set_label_column("label");
  RequireSameRowsHoweverCut(input, options, /*same_error=*/false);
  options.add_text_columns(std::string("2"));
  options.set_weight_column("weight");
  RequireSameRowsHoweverCut(input, options, /*same_error=*/false);
}

}  // namespace talweg
