#include "worker/files/own_files.h"

#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/files/spooled_file.h"
#include "common/data/files/unpack.h"

namespace talweg {
namespace {

constexpr size_t kMostRecords = 1'000'000;

// An error quotes the text that it is about, which would show a client the secret.
absl::Status RefuseSecrets(const File& content, const std::string& path) {
  std::string head(std::min<uint64_t>(content.size(), 256), '\0');
  RETURN_IF_ERROR(content.Read(0, head));
  head.erase(0, head.find_first_not_of("\xEF\xBB\xBF \t\r\n"));
  if (head.starts_with("talweg-credentials:") || head.starts_with("-----BEGIN ")) {
    return BadInput("{} holds credentials or keys, not data", Printable(path));
  }
  return absl::OkStatus();
}

}  // namespace

class OwnFiles::PackedFile final : public File {
 public:
  PackedFile(OwnFiles& owner, std::shared_ptr<const StampedFile> file, FileContent content)
      : owner_(owner), file_(std::move(file)), content_(std::move(content)) {}

  uint64_t size() const override { return content_.size; }

  absl::Status Read(uint64_t offset, std::span<char> out) const override {
    RETURN_IF_ERROR(file_->Read(0, {}));  // Notices a change, or the request to stop.
    std::call_once(unpacked_, [&] { copy_ = owner_.UnpackedCopy(file_, content_.digest); });
    return copy_.ok() ? (*copy_)->Read(offset, out) : copy_.status();
  }

 private:
  OwnFiles& owner_;
  const std::shared_ptr<const StampedFile> file_;
  const FileContent content_;
  mutable std::once_flag unpacked_;
  mutable absl::StatusOr<std::shared_ptr<const File>> copy_;
};

std::shared_ptr<OwnFiles::Record> OwnFiles::RecordOf(const StampedFile& file) {
  const std::scoped_lock lock(mutex_);
  if (records_.size() > kMostRecords) records_.clear();
  std::shared_ptr<Record>& record = records_[file.stamp().inode];
  if (record == nullptr) record = std::make_shared<Record>();
  return record;
}

absl::StatusOr<OwnFiles::Unpacked> OwnFiles::Unpack(
    const std::shared_ptr<const StampedFile>& file) {
  ASSIGN_OR_RETURN(const std::shared_ptr<SpooledFile> copy, SpooledFile::CreateTemporary());
  const std::string name = Printable(file->path());
  RETURN_IF_ERROR(UnpackInto({name, file}, [&](std::string_view bytes) {
    if (!unpacked_.MakeRoom(copy->size() + bytes.size())) {
      return absl::ResourceExhaustedError(fmt::format(
          "{} unpacks to over {} bytes, more than half of the room in the worker's TMPDIR", name,
          copy->size()));
    }
    return copy->Append(bytes);
  }));
  RETURN_IF_ERROR(RefuseSecrets(*copy, file->path()));
  FileSections plain(copy->size(), /*compressed=*/false);
  for (const size_t number : plain.Share(0, 1)) RETURN_IF_ERROR(plain.Read(*copy, number));
  const std::string digest = plain.Content().digest;
  unpacked_.Add(digest, copy);
  return Unpacked{digest, copy};
}

absl::StatusOr<std::shared_ptr<const File>> OwnFiles::UnpackedCopy(
    const std::shared_ptr<const StampedFile>& file, const std::string& digest) {
  const std::shared_ptr record = RecordOf(*file);
  const std::scoped_lock lock(record->mutex);
  if (std::shared_ptr copy = unpacked_.Find(digest)) return copy;
  ASSIGN_OR_RETURN(const Unpacked unpacked, Unpack(file));
  if (unpacked.digest != digest) return ChangedDuringJob(file->path());
  return unpacked.copy;
}

absl::Status OwnFiles::Refresh(const StampedFile& file, Record& record) {
  if (record.stamp == file.stamp()) return absl::OkStatus();
  file.AwaitNextTick();
  ASSIGN_OR_RETURN(const bool compressed, IsCompressed(file));
  if (!compressed) RETURN_IF_ERROR(RefuseSecrets(file, file.path()));
  record.sections.emplace(file.size(), compressed, file.SharedName());
  record.stamp = file.stamp();
  return absl::OkStatus();
}

absl::Status OwnFiles::Read(const std::shared_ptr<const StampedFile>& file, FileSections& sections,
                            std::span<const size_t> numbers, ThreadPool& pool) {
  const auto read = [&](size_t number) -> absl::Status {
    if (sections.Has(number)) return absl::OkStatus();
    if (!sections.compressed()) return sections.Read(*file, number);
    ASSIGN_OR_RETURN(const Unpacked unpacked, Unpack(file));
    sections.Set(number, unpacked.digest, unpacked.copy->size());
    return absl::OkStatus();
  };
  std::vector<absl::Status> statuses(numbers.size());
  pool.ParallelFor(numbers.size(), [&](size_t i) { statuses[i] = read(numbers[i]); });
  for (const absl::Status& status : statuses) RETURN_IF_ERROR(status);
  return absl::OkStatus();
}

absl::StatusOr<FileContent> OwnFiles::Examine(const std::shared_ptr<const StampedFile>& file,
                                              const NamedSections& known, ThreadPool& pool) {
  const std::shared_ptr record = RecordOf(*file);
  const std::scoped_lock lock(record->mutex);
  RETURN_IF_ERROR(Refresh(*file, *record));
  FileSections& sections = *record->sections;
  sections.Learn(known);
  RETURN_IF_ERROR(Read(file, sections, sections.Share(0, 1), pool));
  return sections.Content();
}

absl::StatusOr<NamedSections> OwnFiles::ExamineShare(const std::shared_ptr<const StampedFile>& file,
                                                     const internal::Question::Share& share,
                                                     ThreadPool& pool) {
  const std::shared_ptr record = RecordOf(*file);
  const std::scoped_lock lock(record->mutex);
  RETURN_IF_ERROR(Refresh(*file, *record));
  FileSections& sections = *record->sections;
  const std::vector numbers = sections.Share(share.turn(), share.turns());
  RETURN_IF_ERROR(Read(file, sections, numbers, pool));
  return sections.Named(numbers);
}

absl::StatusOr<std::shared_ptr<const File>> OwnFiles::Open(const WorkerFileId& id,
                                                           const std::stop_token& stop) {
  const auto file = StampedFile::Open(root_, id.path, stop);
  if (absl::IsNotFound(file.status())) return ChangedDuringJob(id.path);
  RETURN_IF_ERROR(file.status());
  ThreadPool alone(1);
  ASSIGN_OR_RETURN(FileContent content, Examine(*file, {}, alone));
  if (content.digest != id.digest) return ChangedDuringJob(id.path);
  if (!content.compressed) return *file;
  return std::make_shared<const PackedFile>(*this, *file, std::move(content));
}

absl::StatusOr<std::shared_ptr<OwnFiles>> OpenOwnFiles(const std::string& data_root) {
  if (data_root.empty()) return nullptr;
  ASSIGN_OR_RETURN(DataRoot root, DataRoot::At(data_root));
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
  return std::make_shared<OwnFiles>(std::move(root));
}

absl::StatusOr<std::shared_ptr<const File>> JobFiles::Open(const std::string& id,
                                                           uint64_t size) const {
  const std::optional<WorkerFileId> parsed = WorkerFileId::Parse(id);
  if (!parsed) return uploads_.Open(id, size);
  if (own_ == nullptr) return absl::FailedPreconditionError("the worker has no --data-root");
  return own_->Open(*parsed, stop_);
}

}  // namespace talweg
