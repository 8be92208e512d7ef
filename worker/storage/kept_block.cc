#include "worker/storage/kept_block.h"

#include <numeric>
#include <utility>

#include "common/base/memory.h"
#include "common/base/status.h"
#include "worker/storage/block_file.h"
#include "worker/storage/memory_budget.h"

namespace talweg {
namespace {

BlockFacts FactsOf(const Block& block) {
  BlockFacts facts{.piece = block.piece,
                   .rows = static_cast<uint32_t>(block.rows()),
                   .entries = block.starts.back(),
                   .weight = block.weights.empty() ? block.rows()
                                                   : std::accumulate(block.weights.begin(),
                                                                     block.weights.end(), 0.0)};
  ForEachList(block, [&](BlockList /*name*/, const auto& list) { facts.bytes += list.bytes(); });
  return facts;
}

}  // namespace

KeptBlock::KeptBlock(Block block) : block_(std::move(block)), facts_(FactsOf(block_)) {}

KeptBlock::KeptBlock(const BlockFacts& facts, std::shared_ptr<const BlockFile> file,
                     const BlockExtent& extent)
    : file_(std::move(file)), extent_(std::make_shared<BlockExtent>(extent)), facts_(facts) {}

Block KeptBlock::Open() const {
  if (!file_) return block_;
  Block block = file_->Map(*extent_);
  block.piece = facts_.piece;
  return block;
}

Block KeptBlock::ReadRows(size_t begin, size_t end) const {
  return file_->ReadRows(*extent_, begin, end);
}

absl::StatusOr<KeptBlock> BlockKeeper::Keep(Block block) {
  if (TryHold(block, /*anywhere=*/false)) return KeptBlock(std::move(block));
  absl::StatusOr<KeptBlock> written = Write(block);
  if (written.ok()) return written;
  if (TryHold(block, /*anywhere=*/true)) return KeptBlock(std::move(block));
  return absl::ResourceExhaustedError(
      fmt::format("a worker has room for more rows neither in its --memory of {} nor on disk: {}",
                  SizeText(budget_.limit()), MessageOf(written.status())));
}

absl::Status BlockKeeper::Spill(KeptBlock& block) {
  if (block.in_memory() == nullptr) return absl::OkStatus();
  ASSIGN_OR_RETURN(block, Write(*block.in_memory()));
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<BlockFile>> BlockKeeper::File() {
  const std::scoped_lock lock(mutex_);
  if (!file_) {
    ASSIGN_OR_RETURN(file_, make_file_());
  }
  return file_;
}

// Blocks share lists, so each list carries its own lease and counts once.
bool BlockKeeper::TryHold(Block& block, bool anywhere) {
  uint64_t bytes = 0;
  ForEachList(block, [&](BlockList /*name*/, const auto& list) {
    if (list.home() != ListHome::kBudget) bytes += list.bytes();
  });
  MemoryLease lease(budget_, MemoryUse::kRows);
  if (!lease.TryGrow(bytes, anywhere)) return false;
  ForEachList(block, [&]<class T>(BlockList /*name*/, SharedList<T>& list) {
    if (list.home() == ListHome::kBudget || list.empty()) return;
    const auto owner = std::make_shared<std::pair<MemoryLease, SharedList<T>>>(
        lease.Split(list.bytes()),
        list.home() == ListHome::kFile ? SharedList<T>(list.Copy()) : list);
    list = SharedList<T>(owner->second, owner, ListHome::kBudget);
  });
  return true;
}

absl::StatusOr<KeptBlock> BlockKeeper::Write(const Block& block) {
  ASSIGN_OR_RETURN(const std::shared_ptr<BlockFile> file, File());
  ASSIGN_OR_RETURN(const BlockExtent extent, file->Append(block));
  return KeptBlock(FactsOf(block), file, extent);
}

}  // namespace talweg
