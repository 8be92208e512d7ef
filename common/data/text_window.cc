#include "common/data/text_window.h"

#include <algorithm>
#include <utility>

#include "absl/strings/cord.h"

namespace talweg {
namespace {

constexpr absl::string_view kOffsetPayload = "talweg/offset";

}  // namespace

void TextWindow::Open(std::shared_ptr<const File> file, std::string name) {
  file_ = std::move(file);
  name_ = std::move(name);
}

absl::Status TextWindow::Open(const FileSource& source, const internal::FileLayout& file) {
  ASSIGN_OR_RETURN(std::shared_ptr<const File> opened, source.Open(file.id(), file.size()));
  Open(std::move(opened), file.name());
  return absl::OkStatus();
}

absl::Status TextWindow::Load(uint64_t offset, size_t bytes) {
  offset_ = std::min(offset, file_->size());
  size_ = 0;
  return Append(bytes);
}

absl::Status TextWindow::Extend(size_t row) {
  constexpr size_t kLeastRead = size_t{64} << 10;
  const size_t length = size_ - row;
  if (length > kLongestRow) {
    return ErrorAt(text().data() + row, "the row is longer than the limit of {} MiB",
                   kLongestRow >> 20);
  }
  return Append(std::min(std::max(3 * length, kLeastRead), kLongestRow + 1 - length));
}

absl::Status TextWindow::Append(size_t bytes) {
  bytes = std::min<uint64_t>(bytes, file_->size() - offset_ - size_);
  const size_t end = kPadding + size_;
  if (buffer_.size() < end + bytes + kPadding) buffer_.resize(end + bytes + kPadding);
  if (bytes > 0) RETURN_IF_ERROR(file_->Read(offset_ + size_, {&buffer_[end], bytes}));
  size_ += bytes;
  std::fill_n(&buffer_[end + bytes], kPadding, '\n');
  return absl::OkStatus();
}

absl::Status TextWindow::Blame(uint64_t offset, const std::string& message) const {
  if (!defers_locating_) return Locate(offset, message);
  absl::Status error = absl::InvalidArgumentError(message);
  error.SetPayload(kOffsetPayload, absl::Cord(std::to_string(offset)));
  return error;
}

std::optional<uint64_t> TextWindow::DeferredOffset(const absl::Status& error) {
  const auto payload = error.GetPayload(kOffsetPayload);
  if (!payload) return std::nullopt;
  return std::stoull(std::string(*payload));
}

absl::Status TextWindow::Locate(uint64_t offset, std::string_view message) const {
  constexpr uint64_t kBlock = uint64_t{1} << 20;
  uint64_t line = 1;
  char previous = 0;
  std::vector<char> block;
  for (uint64_t at = 0; at < offset; at += block.size()) {
    block.resize(std::min(kBlock, offset - at));
    RETURN_IF_ERROR(file_->Read(at, block));
    for (const char byte : block) {
      if (byte == '\r' || (byte == '\n' && previous != '\r')) ++line;
      previous = byte;
    }
  }
  return BadInput("{}, line {}: {}", name_, line, message);
}

}  // namespace talweg
