#include "server/store/sealed_file.h"

#include <algorithm>
#include <fstream>
#include <string>

#include "common/base/atomic_file.h"
#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/files/descriptor.h"

namespace talweg {
namespace {

constexpr std::string_view kFirstLine = "talweg-checkpoint: 1\n";
constexpr size_t kPartBytes = 256 << 10;

// Passes bytes on in large parts, and adds them to a digest.
class SealingBuffer final : public std::streambuf {
 public:
  explicit SealingBuffer(AppendBytes append) : append_(append) {}

  absl::Status Seal() {
    Pass(gathered_);
    Pass(digest_.Text());
    return status_;
  }

 private:
  std::streamsize xsputn(const char* data, std::streamsize size) override {
    const std::string_view bytes(data, size);
    if (gathered_.size() + bytes.size() <= kPartBytes) {
      gathered_ += bytes;
    } else {
      Pass(gathered_);
      gathered_.clear();
      Pass(bytes);
    }
    return size;
  }

  int_type overflow(int_type byte) override {
    gathered_ += traits_type::to_char_type(byte);
    return byte;
  }

  void Pass(std::string_view bytes) {
    if (!status_.ok()) return;
    digest_.Add(bytes);
    status_ = append_(bytes);
  }

  AppendBytes append_;
  std::string gathered_;
  Digest digest_;
  absl::Status status_;
};

}  // namespace

absl::Status WriteSealed(const std::filesystem::path& path,
                         absl::FunctionRef<void(std::ostream&)> write) {
  const auto seal = [&](AppendBytes append) {
    SealingBuffer buffer(append);
    std::ostream out(&buffer);
    write(out << kFirstLine);
    return out ? buffer.Seal()
               : absl::InternalError("cannot serialise " + Printable(path.native()));
  };
  return WriteAtomically(path, seal, 0600);
}

absl::StatusOr<std::unique_ptr<std::istream>> OpenSealed(const std::filesystem::path& path) {
  const auto unsound = [&](std::string_view how) {
    return absl::DataLossError(fmt::format("{} {}", Printable(path.native()), how));
  };
  const auto unreadable = [&] {
    return SystemError("read", path.native(), absl::StatusCode::kUnavailable);
  };
  auto in = std::make_unique<std::ifstream>(path, std::ios::binary);
  if (!*in) return unreadable();
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(path, error);
  if (error) {
    return absl::UnavailableError(
        fmt::format("cannot read {}: {}", Printable(path.native()), error.message()));
  }
  if (size < kFirstLine.size() + Digest::kDigits) return unsound("is cut off");
  std::string part;
  const auto read = [&](uint64_t bytes) -> const std::string& {
    part.resize(bytes);
    in->read(part.data(), static_cast<std::streamsize>(bytes));
    return part;
  };

  Digest digest;
  for (uint64_t left = size - Digest::kDigits; left > 0; left -= part.size()) {
    digest.Add(read(std::min<uint64_t>(left, kPartBytes)));
  }
  const bool intact = read(Digest::kDigits) == digest.Text() && in->good();
  in->seekg(0);
  const bool known = read(kFirstLine.size()) == kFirstLine;
  if (in->bad()) return unreadable();
  if (!intact) return unsound("is damaged: its checksum does not match");
  if (!known) return unsound("has a format that is not version 1");
  return in;
}

}  // namespace talweg
