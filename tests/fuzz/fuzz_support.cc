#include "tests/fuzz/fuzz_support.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <set>
#include <utility>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/files/local_files.h"
#include "common/data/layout.h"
#include "common/data/pieces.h"
#include "common/data/row_reader.h"
#include "common/data/tables/feature_keys.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  talweg::Fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}

namespace talweg {
namespace {

class OneFile : public FileSource {
 public:
  explicit OneFile(std::string_view content) : file_(MemoryFile(std::string(content))) {}
  absl::StatusOr<std::shared_ptr<const File>> Open(const std::string&, uint64_t) const override {
    return file_;
  }

 private:
  std::shared_ptr<const File> file_;
};

std::string DescribeRow(const ParsedRows& rows, size_t i) {
  const bool word = !rows.word_of_row.empty() && rows.word_of_row.at(i) != ParsedRows::kNumber;
  std::string text = word ? rows.words.at(rows.word_of_row[i]) : fmt::format("{}", rows.labels[i]);
  if (!rows.weights.empty()) text += fmt::format(" weight {}", rows.weights.at(i));
  std::set<uint64_t> keys;
  for (size_t e = rows.starts.at(i); e < rows.starts.at(i + 1); ++e) {
    Require(keys.insert(rows.keys.at(e)).second, "the keys of a row are distinct");
    Require(std::isfinite(rows.values.at(e)), "values are finite");
    if (rows.values[e] == 0) continue;  // A matrix keeps them in some pieces.
    text += fmt::format(" {}:{}", rows.keys[e], rows.values[e]);
    if (!rows.origins.empty() && IsHashed(rows.keys[e])) text += rows.Spelling(rows.origins.at(e));
  }
  Require(IsUtf8(text), "labels and spellings are UTF-8");
  return text + '\n';
}

absl::StatusOr<std::string> DescribeRows(const internal::DataLayout& layout, uint64_t piece_bytes,
                                         const FileSource& source) {
  ThreadPool pool(1);
  ASSIGN_OR_RETURN(const auto pieces, CutIntoPieces(layout, piece_bytes, source, pool));
  const std::unique_ptr reader = MakeRowReader(layout, source, LabelRule::kAny);
  ParsedRows rows;
  std::string text;
  for (const internal::Piece& piece : pieces) {
    RETURN_IF_ERROR(reader->Read(piece, rows));
    for (size_t i = 0; i < rows.size(); ++i) text += DescribeRow(rows, i);
  }
  return text;
}

}  // namespace

void Require(bool holds, std::string_view claim) {
  if (holds) return;
  fmt::print(stderr, "does not hold: {}\n", claim);
  std::abort();
}

void RequireClean(const absl::Status& status) {
  Require(status.ok() || absl::IsInvalidArgument(status), MessageOf(status));
  Require(Printable(MessageOf(status)) == MessageOf(status), "messages are printable");
}

void RequireSameRowsHoweverCut(std::string_view text, const v1::DataOptions& options,
                               bool same_error) {
  const OneFile source(text);
  internal::FileLayout file;
  file.set_size(text.size());
  const absl::StatusOr<internal::DataLayout> layout = InspectFiles({file}, options, source);
  RequireClean(layout.status());
  if (!layout.ok()) return;
  const absl::StatusOr<std::string> whole = DescribeRows(*layout, text.size(), source);
  RequireClean(whole.status());
  const absl::StatusOr<std::string> cut = DescribeRows(*layout, 1 + (text.size() % 23), source);
  RequireClean(cut.status());
  Require(whole == cut || (!same_error && !whole.ok() && !cut.ok()), "any cut gives the same rows");
}

InputFile::InputFile(std::string_view content) : descriptor_(memfd_create("input", MFD_CLOEXEC)) {
  Require(
      std::cmp_equal(write(descriptor_.number(), content.data(), content.size()), content.size()),
      "the input can be stored");
}

}  // namespace talweg
