#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "common/data/descriptor.h"
#include "common/data/file.h"

namespace talweg {

// A stream of bytes kept on disk, for its owner alone, until the object goes away.
// One thread appends and finishes; after that, any number may read.
class SpooledFile : public File {
 public:
  // Once finished it holds no descriptor, so there can be any number of these. A process that is
  // killed leaves them behind: give them a folder of their own, and empty it at the next start.
  static absl::StatusOr<std::shared_ptr<SpooledFile>> CreateIn(const std::filesystem::path& folder);
  // In $TMPDIR and without a name, so that nothing is left however the process ends.
  static absl::StatusOr<std::shared_ptr<SpooledFile>> CreateTemporary();

  SpooledFile(const SpooledFile&) = delete;
  SpooledFile& operator=(const SpooledFile&) = delete;
  ~SpooledFile() override;

  absl::Status Append(std::string_view bytes);
  void Finish();

  uint64_t size() const override { return size_; }
  absl::Status Read(uint64_t offset, std::span<char> out) const override;

 private:
  SpooledFile(std::string path, Descriptor descriptor);

  std::string path_;
  Descriptor descriptor_;
  bool linked_ = true;
  uint64_t size_ = 0;
};

}  // namespace talweg
