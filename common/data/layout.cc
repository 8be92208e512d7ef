#include "common/data/layout.h"

#include <algorithm>
#include <utility>

#include "common/base/status.h"
#include "common/data/format.h"
#include "common/data/text_window.h"

namespace talweg {

absl::StatusOr<internal::DataLayout> InspectFiles(std::vector<internal::FileLayout> files,
                                                  const v1::DataOptions& options,
                                                  const FileSource& source) {
  internal::DataLayout layout;
  *layout.mutable_options() = options;
  layout.mutable_options()->set_format(v1::DataOptions::LIBSVM);
  TextWindow window;
  for (internal::FileLayout& entry : files) {
    ASSIGN_OR_RETURN(std::shared_ptr<const File> file, source.Open(entry.id(), entry.size()));
    window.Open(std::move(file), entry.name());
    RETURN_IF_ERROR(window.Load(0, size_t{16} << 10));
    RETURN_IF_ERROR(RequirePlainText(entry.name(), window.text()));
    const v1::DataOptions::Format format = options.format() == v1::DataOptions::FORMAT_UNSPECIFIED
                                               ? GuessFormat(entry.name(), window.text())
                                               : options.format();
    if (format == v1::DataOptions::CSV) return BadInput("{} is not LIBSVM", entry.name());
    *layout.add_files() = std::move(entry);
  }
  return layout;
}

absl::StatusOr<internal::DataLayout> InspectFilesForModel(std::vector<internal::FileLayout> files,
                                                          const v1::Model& model,
                                                          Purpose /*purpose*/,
                                                          const FileSource& source) {
  return InspectFiles(std::move(files), model.data(), source);
}

absl::StatusOr<std::vector<internal::Piece>> CutIntoPieces(const internal::DataLayout& layout,
                                                           uint64_t piece_bytes,
                                                           const FileSource& /*source*/) {
  piece_bytes = std::clamp<uint64_t>(piece_bytes, 1, TextWindow::kLongestRow);
  std::vector<internal::Piece> pieces;
  for (int file = 0; file < layout.files_size(); ++file) {
    const uint64_t size = layout.files(file).size();
    for (uint64_t begin = 0; begin < size; begin += piece_bytes) {
      internal::Piece& piece = pieces.emplace_back();
      piece.set_file(file);
      piece.set_begin(begin);
      piece.set_end(std::min(size, begin + piece_bytes));
    }
  }
  return pieces;
}

}  // namespace talweg
