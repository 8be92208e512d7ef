#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/base/digest.h"
#include "common/data/files/descriptor.h"
#include "worker/storage/block.h"

namespace talweg {

// Where a block's lists lie in a file, one after another, and which layout they have.
struct BlockExtent {
  uint64_t ListOffset(size_t list) const;
  uint64_t end() const { return ListOffset(kBlockLists); }

  uint64_t offset = 0;
  std::array<uint64_t, kBlockLists> list_bytes{};
  uint32_t column_layout = 0;  // The alternatives of Block::columns and Block::values.
  uint32_t value_layout = 0;
};

// A file of blocks that only grows. Thread-safe.
class BlockFile {
 public:
  // Called with the bytes that a nearly full disk lacks, to free them if it can.
  using FreeDisk = std::function<void(uint64_t)>;

  static constexpr std::string_view kDraftPrefix = "draft-";

  // A file for its owner alone. It holds a shared flock, and goes away unless it is renamed.
  static absl::StatusOr<std::shared_ptr<BlockFile>> Create(const std::filesystem::path& folder,
                                                           FreeDisk free_disk = {});
  // For reading.
  BlockFile(Descriptor descriptor, std::filesystem::path folder);
  ~BlockFile();

  const Descriptor& descriptor() const { return descriptor_; }

  // These are ResourceExhausted if the disk takes no more.
  absl::StatusOr<BlockExtent> Append(const Block& block);
  absl::Status Append(std::string_view bytes);
  // Of all that was appended.
  std::string Checksum();

  absl::Status Rename(const std::filesystem::path& path);
  // Without a name, nothing is left however the process ends.
  void Unlink();

  // The next two are in the inner loops of tasks. Like an allocation they throw, a
  // std::system_error, if the system fails them.

  // The pages count as the process's memory only while the block lives.
  Block Map(const BlockExtent& extent) const;
  // A copy of the rows [begin, end), without slack. For a few rows it is cheaper than a mapping.
  Block ReadRows(const BlockExtent& extent, size_t begin, size_t end) const;

 private:
  absl::StatusOr<uint64_t> Write(std::span<const std::string_view> parts);
  absl::Status CheckDisk(uint64_t bytes) const;
  template <class T>
  std::vector<T> Read(const BlockExtent& extent, BlockList list, size_t begin, size_t end) const;

  const Descriptor descriptor_;
  const std::filesystem::path folder_;
  FreeDisk free_disk_;
  std::string draft_path_;
  std::mutex mutex_;
  uint64_t size_ = 0;
  Digest digest_;
};

}  // namespace talweg
