#include "common/data/files/file_digest.h"

#include <algorithm>

#include "common/base/digest.h"
#include "common/base/status.h"

namespace talweg {

absl::StatusOr<std::string> DigestOf(const File& file, uint64_t begin, uint64_t end) {
  constexpr uint64_t kPartBytes = 256 << 10;
  Digest digest;
  std::string part;
  for (uint64_t offset = begin; offset < end; offset += part.size()) {
    part.resize(std::min(end - offset, kPartBytes));
    RETURN_IF_ERROR(file.Read(offset, part));
    digest.Add(part);
  }
  return digest.Text();
}

}  // namespace talweg
