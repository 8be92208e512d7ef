#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/data/files/file.h"
#include "talweg/internal/inquiry.pb.h"

namespace talweg {

// What a file holds, once it is unpacked.
struct FileContent {
  std::string digest;
  uint64_t size = 0;
  bool compressed = false;
};

using NamedSections = google::protobuf::Map<std::string, internal::Section>;

// A file's digest is made of those of its sections, so that threads and workers can share the
// reading. A compressed file can only be read from its start, and is one section.
class FileSections {
 public:
  static constexpr uint64_t kBytes = 8 << 20;

  // `size` is as the file is stored. See StampedFile::SharedName.
  FileSections(uint64_t size, bool compressed, std::string shared_name = "");

  bool compressed() const { return compressed_; }

  // The numbers of every `turns`-th section, from `turn` on.
  std::vector<size_t> Share(size_t turn, size_t turns) const;

  // Threads may call these three at once, for different sections.
  bool Has(size_t number) const { return !sections_[number].digest().empty(); }
  absl::Status Read(const File& plain, size_t number);
  void Set(size_t number, const std::string& digest, uint64_t size);

  // Takes what other workers have found in this very file.
  void Learn(const NamedSections& known);
  // For them to learn.
  NamedSections Named(std::span<const size_t> numbers) const;

  // Once it has all sections.
  FileContent Content() const;

 private:
  std::string NameOf(size_t number) const;

  uint64_t size_;
  std::string shared_name_;
  bool compressed_;
  std::vector<internal::Section> sections_;
};

}  // namespace talweg
