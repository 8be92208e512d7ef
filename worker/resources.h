#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "talweg/internal/link.pb.h"
#include "worker/storage/kept_block.h"
#include "worker/storage/load_gate.h"
#include "worker/storage/memory_budget.h"

namespace talweg {

class ShardCache;

struct ResourceOptions {
  using Log = std::function<void(std::string_view)>;

  // For the whole process.
  uint64_t memory = MemoryBudget::kUnlimited;
  // Rows beyond this go to disk, however much memory there is.
  uint64_t row_memory = MemoryBudget::kUnlimited;
  // Without one nothing is cached, and rows that do not fit go to nameless files in $TMPDIR.
  std::filesystem::path cache_folder;
  // By default a tenth of the disk.
  std::optional<uint64_t> cache_size;
  Log info = [](std::string_view /*line*/) {};
  Log warn = [](std::string_view /*line*/) {};
};

// The memory, the disk and the log that a worker's jobs share. They outlast its links.
class WorkerResources {
 public:
  explicit WorkerResources(ResourceOptions options = {});
  ~WorkerResources();

  const ResourceOptions& options() const { return options_; }
  MemoryBudget& memory() { return memory_; }
  LoadGate& load_gate() { return load_gate_; }
  // May be null.
  ShardCache* cache() { return cache_.get(); }

  // For rows that are of no use after their job.
  std::shared_ptr<BlockKeeper> ScratchKeeper();

  // Fills in all but the name, the threads, has_data_root and remote.
  void Introduce(internal::Hello& hello);

 private:
  ResourceOptions options_;
  const uint64_t process_;
  MemoryBudget memory_;
  LoadGate load_gate_;
  std::unique_ptr<ShardCache> cache_;
};

}  // namespace talweg
