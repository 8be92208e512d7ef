#include "worker/resources.h"

#include <random>

#include "common/base/memory.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/link/link.h"
#include "worker/cache/shard_cache.h"
#include "worker/shards/kernels.h"

namespace talweg {
namespace {

uint64_t RandomBits() {
  std::random_device device;
  return uint64_t{device()} << 32 | device();
}

absl::StatusOr<std::shared_ptr<BlockFile>> CreateTemporaryFile() {
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(error);
  if (!error) return BlockFile::Create(folder);
  return absl::ResourceExhaustedError("cannot use the temporary folder (TMPDIR): " +
                                      error.message());
}

}  // namespace

WorkerResources::WorkerResources(ResourceOptions options)
    : options_(std::move(options)),
      process_(RandomBits()),
      memory_(options_.memory, options_.row_memory) {
  if (options_.cache_folder.empty()) return;
  CacheFolder folder(options_.cache_folder);
  if (!options_.cache_size) options_.cache_size = folder.Space().capacity / 10;
  cache_ = std::make_unique<ShardCache>(std::move(folder), *options_.cache_size, memory_,
                                        options_.info, options_.warn);
  options_.info(fmt::format("cache: up to {} in {}", SizeText(*options_.cache_size),
                            Printable(options_.cache_folder.native())));
}

WorkerResources::~WorkerResources() = default;

std::shared_ptr<BlockKeeper> WorkerResources::ScratchKeeper() {
  return std::make_shared<BlockKeeper>(memory_, [this] {
    auto file = cache_ ? cache_->folder().CreateFile() : CreateTemporaryFile();
    if (file.ok()) (*file)->Unlink();
    return file;
  });
}

void WorkerResources::Introduce(internal::Hello& hello) {
  hello.set_protocol_version(kProtocolVersion);
  hello.set_version(Version());
  hello.set_instruction_set(KernelInstructionSet());
  hello.set_process(process_);
  if (memory_.is_limited()) hello.set_memory(memory_.limit());
  if (!cache_) return;
  // Entries give way to a job that needs their room. 0 would mean that there is no limit.
  uint64_t disk = cache_->folder().Space().available;
  for (const CacheFolder::Entry& entry : cache_->folder().List()) disk += entry.bytes;
  hello.set_disk(std::max<uint64_t>(disk, 1));
  for (internal::Holding& holding : cache_->Holdings()) *hello.add_holdings() = std::move(holding);
}

}  // namespace talweg
