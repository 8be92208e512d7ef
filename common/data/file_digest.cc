#include "common/data/file_digest.h"

#include <algorithm>

#include "common/base/digest.h"
#include "common/base/status.h"

namespace talweg {

absl::StatusOr<std::string> DigestOf(const File& file) {
  constexpr uint64_t kPartBytes = 256 << 10;
  Digest digest;
  std::string part;
  for (uint64_t offset = 0; offset < file.size(); offset += part.size()) {
    part.resize(std::min(file.size() - offset, kPartBytes));
    RETURN_IF_ERROR(file.Read(offset, part));
    digest.Add(part);
  }
  return digest.Text();
}

}  // namespace talweg
