#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "common/data/files/file.h"
#include "talweg/internal/data.pb.h"

namespace talweg {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// CR LF thus reads as a line end and an empty line, which every format skips.
inline bool IsLineEnd(char byte) { return byte == '\n' || byte == '\r'; }

inline const char* LineEnd(const char* at) {
  while (!IsLineEnd(*at)) ++at;
  return at;
}

// A stretch of a text file in a buffer that is reused. In memory, kPadding line feeds stand on
// each side of the text, so a parser may look around and need not test for the end within a line.
class TextWindow {
 public:
  static constexpr size_t kPadding = 128;
  static constexpr size_t kLongestRow = size_t{512} << 20;

  // `name` is for messages.
  void Open(std::shared_ptr<const File> file, std::string name);
  absl::Status Open(const FileSource& source, const internal::FileLayout& file);

  // Replaces the text with `bytes` bytes from `offset`, or with as many as the file has.
  absl::Status Load(uint64_t offset, size_t bytes);
  // Appends more of the file because the row at text()[row] is incomplete, or fails because that
  // row is too long. Pointers into the text become invalid.
  absl::Status Extend(size_t row);

  std::string_view text() const { return {buffer_.data() + kPadding, size_}; }
  const std::string& name() const { return name_; }
  const std::shared_ptr<const File>& file() const { return file_; }
  uint64_t file_size() const { return file_->size(); }
  uint64_t OffsetOf(const char* place) const { return offset_ + (place - text().data()); }
  bool reaches_end() const { return offset_ + size_ >= file_->size(); }

  // BadInput with the file and the line of `place`, unless the window defers that.
  template <class... Args>
  absl::Status ErrorAt(const char* place, fmt::format_string<Args...> format,
                       Args&&... args) const {
    return Blame(OffsetOf(place), fmt::format(format, std::forward<Args>(args)...));
  }

  // BadInput with the file and the line of `offset`. It reads all that comes before.
  absl::Status Locate(uint64_t offset, std::string_view message) const;

  // For readers that may skip faults, and cannot afford to count lines for each: from now on an
  // error has only its cause and its offset.
  void DeferLocating() { defers_locating_ = true; }
  // Of such an error, and of no other.
  static std::optional<uint64_t> DeferredOffset(const absl::Status& error);

 private:
  absl::Status Append(size_t bytes);
  absl::Status Blame(uint64_t offset, const std::string& message) const;

  bool defers_locating_ = false;
  std::shared_ptr<const File> file_;
  std::string name_;
  std::vector<char> buffer_ = std::vector<char>(2 * kPadding, '\n');
  uint64_t offset_ = 0;
  size_t size_ = 0;
};

}  // namespace talweg
