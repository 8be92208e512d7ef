#include <vector>

#include "common/data/files/unpack.h"
#include "tests/fuzz/fuzz_support.h"

namespace talweg {

void Fuzz(std::string_view input) {
  std::vector<NamedFile> files = {{"input", MemoryFile(std::string(input))}};
  RequireClean(UnpackAll(files));
}

}  // namespace talweg
