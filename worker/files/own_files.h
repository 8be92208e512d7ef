#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>
#include <string>

#include "common/base/thread_pool.h"
#include "common/data/files/file.h"
#include "common/link/worker_path.h"
#include "worker/files/data_root.h"
#include "worker/files/file_sections.h"
#include "worker/files/stamped_file.h"
#include "worker/files/unpacked_copies.h"

namespace talweg {

// The files below a worker's --data-root, by their content. It reads a file once to learn that,
// and again only if its stamp changes. Thread-safe.
class OwnFiles {
 public:
  explicit OwnFiles(DataRoot root) : root_(std::move(root)) {}

  const DataRoot& root() const { return root_; }

  // BadInput for a damaged compressed file, and for one with credentials or keys.
  absl::StatusOr<FileContent> Examine(const std::shared_ptr<const StampedFile>& file,
                                      const NamedSections& known, ThreadPool& pool);
  // Does only a share of that work, and returns the sections that it has.
  absl::StatusOr<NamedSections> ExamineShare(const std::shared_ptr<const StampedFile>& file,
                                             const internal::Question::Share& share,
                                             ThreadPool& pool);
  // Fails, as do all later reads, unless the file has the content that `id` names. A compressed
  // file is unpacked only if it is read. Reads fail once `stop` is requested.
  absl::StatusOr<std::shared_ptr<const File>> Open(const WorkerFileId& id,
                                                   const std::stop_token& stop);

  void DropUnpackedCopies() { unpacked_.Clear(); }

 private:
  class PackedFile;
  struct Record {
    std::mutex mutex;  // Held while the file is read, so that several threads do not all do that.
    std::optional<Stamp> stamp;
    std::optional<FileSections> sections;
  };
  struct Unpacked {
    std::string digest;
    std::shared_ptr<const File> copy;
  };

  std::shared_ptr<Record> RecordOf(const StampedFile& file);
  // These two need the record's mutex.
  static absl::Status Refresh(const StampedFile& file, Record& record);
  absl::Status Read(const std::shared_ptr<const StampedFile>& file, FileSections& sections,
                    std::span<const size_t> numbers, ThreadPool& pool);
  absl::StatusOr<Unpacked> Unpack(const std::shared_ptr<const StampedFile>& file);
  absl::StatusOr<std::shared_ptr<const File>> UnpackedCopy(
      const std::shared_ptr<const StampedFile>& file, const std::string& digest);

  const DataRoot root_;
  UnpackedCopies unpacked_;
  std::mutex mutex_;
  std::map<Stamp::Inode, std::shared_ptr<Record>> records_;
};

// For a program's flag: null if `data_root` is empty. It lifts the process's limit on descriptors
// as far as it may, because each unpacked copy holds one.
absl::StatusOr<std::shared_ptr<OwnFiles>> OpenOwnFiles(const std::string& data_root);

// The worker's own files for the ids that name such, and `uploads` for all others.
class JobFiles final : public FileSource {
 public:
  // Both outlive this object. A worker without a --data-root has no `own`.
  JobFiles(OwnFiles* own, const FileSource& uploads, std::stop_token stop)
      : own_(own), uploads_(uploads), stop_(std::move(stop)) {}

  absl::StatusOr<std::shared_ptr<const File>> Open(const std::string& id,
                                                   uint64_t size) const override;

 private:
  OwnFiles* const own_;
  const FileSource& uploads_;
  const std::stop_token stop_;
};

}  // namespace talweg
