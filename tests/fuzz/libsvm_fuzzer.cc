#include "tests/fuzz/fuzz_support.h"

namespace talweg {

void Fuzz(std::string_view input) {
  v1::DataOptions options;
  options.set_format(v1::DataOptions::LIBSVM);
  RequireSameRowsHoweverCut(input, options);
  options.set_max_bad_rows(input.size());
  RequireSameRowsHoweverCut(input, options);
}

}  // namespace talweg
