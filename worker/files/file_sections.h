#pragma once

#include <span>
#include <string>
#include <vector>

#include "talweg/internal/inquiry.pb.h"
#include "worker/files/stamped_file.h"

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

  FileSections(const Stamp& stamp, bool compressed);

  const Stamp& stamp() const { return stamp_; }
  bool compressed() const { return compressed_; }

  // The numbers of every `turns`-th section, from `turn` on.
  std::vector<size_t> Share(size_t turn, size_t turns) const;

  // Threads may call these two at once, for different sections.
  bool Has(size_t number) const { return !sections_[number].digest().empty(); }
  void Set(size_t number, const std::string& digest, uint64_t size);

  // Takes what other workers have found in this very file.
  void Learn(const NamedSections& known);
  // For them to learn.
  NamedSections Named(std::span<const size_t> numbers) const;

  // Once it has all sections.
  FileContent Content() const;

 private:
  std::string NameOf(size_t number) const;

  Stamp stamp_;
  std::string shared_name_;
  bool compressed_;
  std::vector<internal::Section> sections_;
};

}  // namespace talweg
