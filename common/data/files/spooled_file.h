#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "common/data/files/descriptor.h"
#include "common/data/files/file.h"

namespace talweg {

// A stream of bytes kept on disk, for its owner alone, until the object goes away.
// One thread appends; after that, any number may read.
class SpooledFile : public File {
 public:
  // In $TMPDIR and without a name, so that nothing is left however the process ends.
  static absl::StatusOr<std::shared_ptr<SpooledFile>> CreateTemporary();

  absl::Status Append(std::string_view bytes);

  uint64_t size() const override { return size_; }
  absl::Status Read(uint64_t offset, std::span<char> out) const override;

 private:
  SpooledFile(std::string path, Descriptor descriptor);

  std::string path_;
  Descriptor descriptor_;
  uint64_t size_ = 0;
};

}  // namespace talweg
