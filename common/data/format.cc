#include "common/data/format.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/data/arrays/array_file.h"
#include "common/data/files/unpack.h"

namespace talweg {
namespace {

using namespace std::string_view_literals;

constexpr size_t kNone = std::string_view::npos;

struct Signature {
  std::string_view bytes;
  std::string_view complaint;
};

constexpr auto kSignatures = std::to_array<Signature>({
    {"PK\x03\x04", "is a zip archive or a spreadsheet; unpack it, or save it as CSV"},
    {"\xD0\xCF\x11\xE0", "is an Excel workbook; save it as CSV"},
    {"PAR1\x15", "is a Parquet file; export it as CSV"},
    {std::string_view(kArraysMagic.data(), kArraysMagic.size()),
     "holds arrays, which go neither with text files nor with --on-workers"},
    {"\xFF\xFE\0\0"sv, "is UTF-32 text; save it as UTF-8"},
    {"\xFF\xFE", "is UTF-16 text; save it as UTF-8"},
    {"\xFE\xFF", "is UTF-16 text; save it as UTF-8"},
});

bool IsEntry(std::string_view token) {
  const size_t colon = token.find_first_not_of("0123456789");
  return token.starts_with("qid:") || (colon != 0 && colon != kNone && token[colon] == ':');
}

v1::DataOptions::Format FormatOfLine(absl::string_view line) {
  const std::vector<std::string> tokens =
      absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
  if (tokens.empty()) return v1::DataOptions::FORMAT_UNSPECIFIED;
  if (IsEntry(tokens[0]) || (tokens.size() > 1 && IsEntry(tokens[1]))) {
    return v1::DataOptions::LIBSVM;
  }
  const bool separated = absl::StripAsciiWhitespace(line).find_first_of(",;\t") != kNone;
  return separated ? v1::DataOptions::CSV : v1::DataOptions::FORMAT_UNSPECIFIED;
}

}  // namespace

absl::StatusOr<std::string_view> LoadHead(TextWindow& window) {
  RETURN_IF_ERROR(window.Load(0, size_t{16} << 10));
  const std::string_view head = window.text();
  const std::string& name = window.name();
  if (const std::string_view compression = CompressionName(head); !compression.empty()) {
    return BadInput("{} is compressed with {}; unpack it", name, compression);
  }
  for (const Signature& signature : kSignatures) {
    if (head.starts_with(signature.bytes)) return BadInput("{} {}", name, signature.complaint);
  }
  if (head.find('\0') == kNone) return head;
  return BadInput("{} is binary or UTF-16; talweg reads LIBSVM and CSV text in UTF-8", name);
}

v1::DataOptions::Format FormatOfName(std::string_view name) {
  std::filesystem::path path = absl::AsciiStrToLower(std::string(name));
  for (const char* compressed : {".gz", ".bz2", ".xz", ".zst"}) {
    if (path.extension() == compressed) path.replace_extension();
  }
  const std::string extension = path.extension();
  if (extension == ".csv" || extension == ".tsv") return v1::DataOptions::CSV;
  if (extension == ".svm" || extension == ".libsvm") return v1::DataOptions::LIBSVM;
  return v1::DataOptions::FORMAT_UNSPECIFIED;
}

v1::DataOptions::Format FormatOfContent(std::string_view head) {
  if (head.starts_with(kByteOrderMark)) head.remove_prefix(kByteOrderMark.size());
  for (const absl::string_view line :
       absl::StrSplit(absl::string_view(head.data(), head.size()), absl::ByAnyChar("\r\n"))) {
    const v1::DataOptions::Format format = FormatOfLine(line.substr(0, line.find('#')));
    if (format != v1::DataOptions::FORMAT_UNSPECIFIED) return format;
  }
  return v1::DataOptions::FORMAT_UNSPECIFIED;
}

}  // namespace talweg
