#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/thread_pool.h"
#include "common/data/files/file.h"
#include "talweg/internal/data.pb.h"

namespace talweg {

// The steps of loading that read a job's files outside any shard, wherever the files are.
class FileAccess {
 public:
  virtual ~FileAccess() = default;

  // In the order of Load.pieces.
  virtual absl::StatusOr<std::vector<internal::Piece>> Cut(const internal::DataLayout& layout,
                                                           uint32_t shards) = 0;
  // As ReportBadRows.
  virtual absl::Status Blame(const internal::BadRows& bad_rows, const internal::DataLayout& layout,
                             std::vector<std::string>& notices) = 0;
};

// For files that the server can read, and so every worker.
class DirectAccess final : public FileAccess {
 public:
  DirectAccess(const FileSource& files, ThreadPool& pool) : files_(files), pool_(pool) {}

  absl::StatusOr<std::vector<internal::Piece>> Cut(const internal::DataLayout& layout,
                                                   uint32_t shards) override;
  absl::Status Blame(const internal::BadRows& bad_rows, const internal::DataLayout& layout,
                     std::vector<std::string>& notices) override;

 private:
  const FileSource& files_;
  ThreadPool& pool_;
};

}  // namespace talweg
