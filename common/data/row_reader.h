#pragma once

#include <memory>

#include "common/data/files/file.h"
#include "common/data/parsed_rows.h"
#include "talweg/internal/data.pb.h"

namespace talweg {

// What a reader accepts as a label.
enum class LabelRule { kAny, kNumber, kNonNegative, kIgnored };

// Parses pieces of a data set. It keeps buffers, so each thread needs its own.
class RowReader {
 public:
  virtual ~RowReader() = default;
  // Replaces `rows`. Bad input is InvalidArgument, with the file, the line and the token.
  virtual absl::Status Read(const internal::Piece& piece, ParsedRows& rows) = 0;
};

// `layout` and `source` must outlive the reader.
std::unique_ptr<RowReader> MakeRowReader(const internal::DataLayout& layout,
                                         const FileSource& source, LabelRule labels);

}  // namespace talweg
