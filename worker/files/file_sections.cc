#include "worker/files/file_sections.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/data/files/file_digest.h"

namespace talweg {

FileSections::FileSections(uint64_t size, bool compressed, std::string shared_name)
    : size_(size),
      shared_name_(std::move(shared_name)),
      compressed_(compressed),
      sections_(compressed ? 1 : std::max<uint64_t>((size + kBytes - 1) / kBytes, 1)) {}

std::string FileSections::NameOf(size_t number) const {
  return fmt::format("{}/{}", shared_name_, number);
}

std::vector<size_t> FileSections::Share(size_t turn, size_t turns) const {
  std::vector<size_t> numbers;
  for (size_t number = turn; number < sections_.size(); number += turns) numbers.push_back(number);
  return numbers;
}

absl::Status FileSections::Read(const File& plain, size_t number) {
  const uint64_t begin = number * kBytes;
  const uint64_t end = std::min(begin + kBytes, size_);
  ASSIGN_OR_RETURN(const std::string digest, DigestOf(plain, begin, end));
  Set(number, digest, end - begin);
  return absl::OkStatus();
}

void FileSections::Set(size_t number, const std::string& digest, uint64_t size) {
  sections_[number].set_digest(digest);
  sections_[number].set_size(size);
}

void FileSections::Learn(const NamedSections& known) {
  if (known.empty() || shared_name_.empty()) return;
  for (size_t number = 0; number < sections_.size(); ++number) {
    const auto found = known.find(NameOf(number));
    if (found != known.end() && !Has(number)) sections_[number] = found->second;
  }
}

NamedSections FileSections::Named(std::span<const size_t> numbers) const {
  NamedSections named;
  for (const size_t number : numbers) named[NameOf(number)] = sections_[number];
  return named;
}

FileContent FileSections::Content() const {
  if (sections_.size() == 1) return {sections_[0].digest(), sections_[0].size(), compressed_};
  Digest digest;
  for (const internal::Section& section : sections_) digest.Add(section.digest());
  return {digest.Text(), size_};
}

}  // namespace talweg
