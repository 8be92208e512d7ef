#include "worker/storage/block_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "common/base/memory.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace talweg {
namespace {

constexpr auto kExhausted = absl::StatusCode::kResourceExhausted;
constexpr std::array<char, 64> kPadding{};

uint64_t Padded(uint64_t bytes) {
  return (bytes + kPadding.size() - 1) / kPadding.size() * kPadding.size();
}

[[noreturn]] void FailToRead(int error, const std::filesystem::path& folder) {
  throw std::system_error(error, std::generic_category(),
                          "cannot read back rows from " + Printable(folder.native()));
}

template <class... Layouts>
void Choose(size_t layout, std::variant<Layouts...>& choice) {
  choice = std::array{std::variant<Layouts...>(Layouts())...}.at(layout);
}

Block EmptyBlock(const BlockExtent& extent) {
  Block block;
  Choose(extent.column_layout, block.columns);
  Choose(extent.value_layout, block.values);
  return block;
}

}  // namespace

uint64_t BlockExtent::ListOffset(size_t list) const {
  uint64_t at = offset;
  for (size_t earlier = 0; earlier < list; ++earlier) at += Padded(list_bytes[earlier]);
  return at;
}

absl::StatusOr<std::shared_ptr<BlockFile>> BlockFile::Create(const std::filesystem::path& folder,
                                                             FreeDisk free_disk) {
  std::string path = folder / fmt::format("{}XXXXXX", kDraftPrefix);
  Descriptor descriptor(mkostemp(path.data(), O_CLOEXEC));
  if (!descriptor.is_open()) return SystemError("create a file in", folder.native(), kExhausted);
  flock(descriptor.number(), LOCK_SH);
  auto file = std::make_shared<BlockFile>(std::move(descriptor), folder);
  file->draft_path_ = std::move(path);
  file->free_disk_ = std::move(free_disk);
  return file;
}

BlockFile::BlockFile(Descriptor descriptor, std::filesystem::path folder)
    : descriptor_(std::move(descriptor)), folder_(std::move(folder)) {}

BlockFile::~BlockFile() { Unlink(); }

void BlockFile::Unlink() {
  if (!draft_path_.empty()) unlink(std::exchange(draft_path_, {}).c_str());
}

absl::Status BlockFile::Rename(const std::filesystem::path& path) {
  if (rename(draft_path_.c_str(), path.c_str()) != 0) return SystemError("write", path.native());
  draft_path_.clear();
  return absl::OkStatus();
}

absl::StatusOr<BlockExtent> BlockFile::Append(const Block& block) {
  BlockExtent extent{.column_layout = static_cast<uint32_t>(block.columns.index()),
                     .value_layout = static_cast<uint32_t>(block.values.index())};
  std::vector<std::string_view> parts;
  ForEachList(block, [&](BlockList name, const auto& list) {
    extent.list_bytes[name] = list.bytes();
    parts.emplace_back(reinterpret_cast<const char*>(list.data()), list.bytes());
    parts.emplace_back(kPadding.data(), Padded(list.bytes()) - list.bytes());
  });
  ASSIGN_OR_RETURN(extent.offset, Write(parts));
  return extent;
}

absl::Status BlockFile::Append(std::string_view bytes) { return Write({&bytes, 1}).status(); }

std::string BlockFile::Checksum() {
  const std::scoped_lock lock(mutex_);
  return digest_.Text();
}

// The disk may be the server's too, which needs room for its checkpoints.
absl::Status BlockFile::CheckDisk(uint64_t bytes) const {
  for (bool freed = !free_disk_;; freed = true) {
    struct statvfs disk{};
    if (fstatvfs(descriptor_.number(), &disk) != 0 || disk.f_blocks == 0) return absl::OkStatus();
    const uint64_t available = disk.f_bavail * disk.f_frsize;
    const uint64_t spare = std::min<uint64_t>(disk.f_blocks * disk.f_frsize / 20, 1'000'000'000);
    if (available >= bytes + spare) return absl::OkStatus();
    if (freed) {
      return absl::ResourceExhaustedError(
          fmt::format("the disk of {} has {} free, of which {} are left to others",
                      Printable(folder_.native()), SizeText(available), SizeText(spare)));
    }
    free_disk_(bytes + spare - available);
  }
}

absl::StatusOr<uint64_t> BlockFile::Write(std::span<const std::string_view> parts) {
  uint64_t bytes = 0;
  for (const std::string_view part : parts) bytes += part.size();
  const std::scoped_lock lock(mutex_);
  RETURN_IF_ERROR(CheckDisk(bytes));
  auto at = static_cast<off_t>(size_);
  for (std::string_view part : parts) {
    while (!part.empty()) {
      const ssize_t count = pwrite(descriptor_.number(), part.data(), part.size(), at);
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) {
        absl::Status failure = SystemError("write in", folder_.native(), kExhausted);
        std::ignore = ftruncate(descriptor_.number(), static_cast<off_t>(size_));
        return failure;
      }
      at += count;
      part.remove_prefix(count);
    }
  }
  for (const std::string_view part : parts) digest_.Add(part);
  return std::exchange(size_, size_ + bytes);
}

Block BlockFile::Map(const BlockExtent& extent) const {
  // Touching a page past the end would kill the process.
  struct stat facts{};
  if (fstat(descriptor_.number(), &facts) != 0 || std::cmp_less(facts.st_size, extent.end())) {
    FailToRead(EIO, folder_);
  }
  const uint64_t first = extent.offset - extent.offset % sysconf(_SC_PAGESIZE);
  const size_t size = extent.end() - first;
  void* start =
      mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor_.number(), static_cast<off_t>(first));
  if (start == MAP_FAILED) FailToRead(errno, folder_);
  const std::shared_ptr<void> mapping(start, [size](void* pages) { munmap(pages, size); });

  Block block = EmptyBlock(extent);
  ForEachList(block, [&]<class T>(BlockList name, SharedList<T>& list) {
    if (extent.list_bytes[name] == 0) return;
    const char* bytes = static_cast<const char*>(start) + (extent.ListOffset(name) - first);
    const std::span elements(reinterpret_cast<const T*>(bytes),
                             extent.list_bytes[name] / sizeof(T));
    list = SharedList<T>(elements, mapping, ListHome::kFile);
  });
  return block;
}

template <class T>
std::vector<T> BlockFile::Read(const BlockExtent& extent, BlockList list, size_t begin,
                               size_t end) const {
  std::vector<T> part(extent.list_bytes[list] == 0 ? 0 : end - begin);
  const std::span bytes(reinterpret_cast<char*>(part.data()), part.size() * sizeof(T));
  if (!descriptor_.ReadAt(extent.ListOffset(list) + begin * sizeof(T), bytes, "").ok()) {
    FailToRead(EIO, folder_);
  }
  return part;
}

Block BlockFile::ReadRows(const BlockExtent& extent, size_t begin, size_t end) const {
  std::vector starts = Read<uint32_t>(extent, kStartList, begin, end + 1);
  const uint32_t first = starts.front();
  const uint32_t last = starts.back();
  for (uint32_t& start : starts) start -= first;
  Block block = EmptyBlock(extent);
  block.starts = std::move(starts);
  ForEachList(block, [&]<class T>(BlockList name, SharedList<T>& list) {
    if (name == kStartList) return;
    const bool of_entries = name == kColumnList || name == kValueList;
    list = Read<T>(extent, name, of_entries ? first : begin, of_entries ? last : end);
  });
  return block;
}

}  // namespace talweg
