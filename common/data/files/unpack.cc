#include "common/data/files/unpack.h"

#include <archive.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "common/base/cpu_count.h"
#include "common/base/status.h"
#include "common/base/thread_pool.h"
#include "common/data/files/spooled_file.h"

namespace talweg {
namespace {

constexpr size_t kChunkBytes = size_t{256} << 10;

// Reads a file from start to end.
class Chunks {
 public:
  explicit Chunks(const File& file) : file_(file) {}

  // Empty at the end, and after a failure.
  std::span<char> Next() {
    buffer_.resize(std::min<uint64_t>(kChunkBytes, file_.size() - offset_));
    status_.Update(file_.Read(offset_, buffer_));
    offset_ += buffer_.size();
    return status_.ok() ? std::span(buffer_) : std::span<char>();
  }
  uint64_t size() const { return file_.size(); }
  const absl::Status& status() const { return status_; }

 private:
  const File& file_;
  uint64_t offset_ = 0;
  std::vector<char> buffer_;
  absl::Status status_;
};

// These return whether the input was whole and sound.
using Unpacker = absl::StatusOr<bool> (*)(Chunks& input, AppendBytes append);

// libarchive does not verify gzip's checksum.
absl::StatusOr<bool> UnpackWithZlib(Chunks& input, AppendBytes append) {
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) return absl::InternalError("zlib fails");
  const absl::Cleanup end = [&] { inflateEnd(&stream); };
  std::vector<char> buffer(kChunkBytes);
  for (int result = Z_OK;;) {
    if (stream.avail_in == 0) {
      const std::span<char> chunk = input.Next();
      stream.next_in = reinterpret_cast<Bytef*>(chunk.data());
      stream.avail_in = chunk.size();
    }
    if (result == Z_STREAM_END) {
      if (stream.avail_in == 0) return true;
      inflateReset(&stream);  // Files may be joined end to end.
    }
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    result = inflate(&stream, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END) return false;
    RETURN_IF_ERROR(append({buffer.data(), buffer.size() - stream.avail_out}));
  }
}

absl::StatusOr<bool> UnpackWithLibarchive(Chunks& input, AppendBytes append) {
  const std::unique_ptr<archive, decltype(&archive_read_free)> owner(archive_read_new(),
                                                                     archive_read_free);
  archive* const reader = owner.get();
  archive_read_support_filter_bzip2(reader);
  archive_read_support_filter_xz(reader);
  archive_read_support_filter_zstd(reader);
  archive_read_support_format_raw(reader);
  archive_read_support_format_empty(reader);
  const auto read = [](archive*, void* chunks, const void** bytes) {
    const std::span<char> chunk = static_cast<Chunks*>(chunks)->Next();
    *bytes = chunk.data();
    return static_cast<la_ssize_t>(chunk.size());
  };
  if (archive_read_open(reader, &input, nullptr, read, nullptr) != ARCHIVE_OK ||
      archive_filter_code(reader, 0) == ARCHIVE_FILTER_NONE) {
    return false;
  }
  // libarchive's bzip2 stops without a word at a joined stream whose start is damaged.
  const auto read_all = [&] {
    return std::cmp_equal(archive_filter_bytes(reader, -1), input.size());
  };
  archive_entry* entry = nullptr;
  if (const int header = archive_read_next_header(reader, &entry); header != ARCHIVE_OK) {
    return header == ARCHIVE_EOF && read_all();
  }
  std::vector<char> buffer(kChunkBytes);
  while (const la_ssize_t count = archive_read_data(reader, buffer.data(), buffer.size())) {
    if (count < 0) return false;
    RETURN_IF_ERROR(append({buffer.data(), static_cast<size_t>(count)}));
  }
  return read_all();
}

struct Compression {
  std::string_view name;
  std::string_view magic;
  Unpacker unpack;
};

constexpr auto kCompressions = std::to_array<Compression>({
    {"gzip", "\x1F\x8B", UnpackWithZlib},
    {"bzip2", "BZh", UnpackWithLibarchive},
    {"xz", "\xFD\x37zXZ", UnpackWithLibarchive},
    {"zstd", "\x28\xB5\x2F\xFD", UnpackWithLibarchive},
    {"zstd", "\x50\x2A\x4D\x18", UnpackWithLibarchive},  // As pzstd starts.
});

// Null for the start of a file that is not compressed.
const Compression* FindCompression(std::string_view head) {
  for (const Compression& compression : kCompressions) {
    if (head.starts_with(compression.magic)) return &compression;
  }
  return nullptr;
}

absl::StatusOr<const Compression*> CompressionOf(const File& file) {
  std::string head(std::min<uint64_t>(file.size(), 8), '\0');
  RETURN_IF_ERROR(file.Read(0, head));
  return FindCompression(head);
}

// Many files share one spool, and so one descriptor.
class PartOfFile : public File {
 public:
  PartOfFile(std::shared_ptr<const File> whole, uint64_t begin)
      : whole_(std::move(whole)), begin_(begin), size_(whole_->size() - begin) {}

  uint64_t size() const override { return size_; }
  absl::Status Read(uint64_t offset, std::span<char> out) const override {
    if (offset > size_ || out.size() > size_ - offset) {
      return absl::OutOfRangeError("read past the end of a file");
    }
    return whole_->Read(begin_ + offset, out);
  }

 private:
  std::shared_ptr<const File> whole_;
  uint64_t begin_;
  uint64_t size_;
};

absl::Status Unpack(NamedFile& input, std::shared_ptr<SpooledFile>& spool) {
  if (spool == nullptr) {
    ASSIGN_OR_RETURN(spool, SpooledFile::CreateTemporary());
  }
  const uint64_t begin = spool->size();
  RETURN_IF_ERROR(UnpackInto(input, [&](std::string_view bytes) { return spool->Append(bytes); }));
  input.file = std::make_shared<PartOfFile>(spool, begin);
  return absl::OkStatus();
}

}  // namespace

std::string_view CompressionName(std::string_view head) {
  const Compression* compression = FindCompression(head);
  return compression != nullptr ? compression->name : std::string_view();
}

absl::StatusOr<bool> IsCompressed(const File& file) {
  ASSIGN_OR_RETURN(const Compression* compression, CompressionOf(file));
  return compression != nullptr;
}

absl::Status UnpackInto(const NamedFile& input, AppendBytes append) {
  ASSIGN_OR_RETURN(const Compression* compression, CompressionOf(*input.file));
  if (compression == nullptr) return absl::InternalError(input.name + " is not compressed");
  Chunks chunks(*input.file);
  ASSIGN_OR_RETURN(const bool sound, compression->unpack(chunks, append));
  RETURN_IF_ERROR(chunks.status());
  if (!sound) return BadInput("{} is a cut-off or damaged {} file", input.name, compression->name);
  return absl::OkStatus();
}

absl::Status UnpackAll(std::vector<NamedFile>& files) {
  std::vector<NamedFile*> packed;
  for (NamedFile& input : files) {
    ASSIGN_OR_RETURN(const bool compressed, IsCompressed(*input.file));
    if (compressed) packed.push_back(&input);
  }
  if (packed.empty()) return absl::OkStatus();
  std::vector<absl::Status> statuses(packed.size());
  std::atomic<size_t> next = 0;
  ThreadPool pool(static_cast<int>(std::min<size_t>(UsableCpus(), packed.size())));
  pool.ParallelFor(pool.threads(), [&](size_t) {
    std::shared_ptr<SpooledFile> spool;
    for (size_t i = next++; i < packed.size(); i = next++) {
      statuses[i] = Unpack(*packed[i], spool);
      if (!statuses[i].ok()) next = packed.size();
    }
  });
  for (const absl::Status& status : statuses) RETURN_IF_ERROR(status);
  return absl::OkStatus();
}

}  // namespace talweg
