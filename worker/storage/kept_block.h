#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "absl/status/statusor.h"
#include "worker/storage/block.h"

namespace talweg {

class BlockFile;
class MemoryBudget;
struct BlockExtent;

// What is known of a block without touching its rows.
struct BlockFacts {
  uint32_t piece = 0;
  uint32_t rows = 0;
  uint32_t entries = 0;
  uint64_t bytes = 0;
  double weight = 0;
};

// A block in memory or in a file. A copy shares the rows.
class KeptBlock {
 public:
  // What one takes beside its rows, roughly.
  static constexpr uint64_t kOwnBytes = 1024;

  KeptBlock() = default;
  explicit KeptBlock(Block block);
  KeptBlock(const BlockFacts& facts, std::shared_ptr<const BlockFile> file,
            const BlockExtent& extent);

  const BlockFacts& facts() const { return facts_; }
  size_t rows() const { return facts_.rows; }

  // Null if it is in a file.
  const Block* in_memory() const { return file_ ? nullptr : &block_; }
  // Maps it if it is in a file, so hold few at a time. These two throw as BlockFile does.
  Block Open() const;

  // Only for a block in a file.
  Block ReadRows(size_t begin, size_t end) const;
  const BlockExtent& extent() const { return *extent_; }

 private:
  std::shared_ptr<const BlockFile> file_;
  Block block_;
  std::shared_ptr<const BlockExtent> extent_;
  BlockFacts facts_;
};

// Keeps blocks in memory while the budget allows, and the rest in one file. Thread-safe.
class BlockKeeper {
 public:
  using MakeFile = std::function<absl::StatusOr<std::shared_ptr<BlockFile>>()>;

  BlockKeeper(MemoryBudget& budget, MakeFile make_file)
      : budget_(budget), make_file_(std::move(make_file)) {}

  absl::StatusOr<KeptBlock> Keep(Block block);
  // Moves the block to the file, if it is in memory.
  absl::Status Spill(KeptBlock& block);

  // It is made when it is first needed.
  absl::StatusOr<std::shared_ptr<BlockFile>> File();

 private:
  bool TryHold(Block& block, bool anywhere);
  absl::StatusOr<KeptBlock> Write(const Block& block);

  MemoryBudget& budget_;
  const MakeFile make_file_;
  std::mutex mutex_;
  std::shared_ptr<BlockFile> file_;
};

}  // namespace talweg
