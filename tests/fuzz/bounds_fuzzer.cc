#include "common/data/bounds_file.h"
#include "tests/fuzz/fuzz_support.h"

namespace talweg {

void Fuzz(std::string_view input) {
  const auto all = ReadBoundsFile(InputFile(input).path());
  RequireClean(all.status());
  if (!all.ok()) return;
  for (const v1::FeatureBounds& bounds : *all) {
    Require(!bounds.has_lower() || !bounds.has_upper() || bounds.lower() <= bounds.upper(),
            "bounds are in order");
  }
}

}  // namespace talweg
