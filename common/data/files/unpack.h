#pragma once

#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "common/base/atomic_file.h"
#include "common/data/files/local_files.h"

namespace talweg {

// Replaces the files that are compressed with gzip, bzip2, xz or zstd by unpacked copies in
// $TMPDIR, several at a time. A cut-off or damaged file is BadInput.
absl::Status UnpackAll(std::vector<NamedFile>& files);

absl::StatusOr<bool> IsCompressed(const File& file);
// By the first bytes of a file. Empty if it is not compressed.
std::string_view CompressionName(std::string_view head);

// Hands over the content of one compressed file, part by part.
absl::Status UnpackInto(const NamedFile& input, AppendBytes append);

}  // namespace talweg
