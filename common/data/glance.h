#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "common/data/csv/csv_top.h"
#include "common/data/files/file.h"
#include "talweg/internal/inquiry.pb.h"

// All that a layout needs from a file, so that files on several machines can get one layout.
namespace talweg {

// By the ids of the files.
using Glances = std::map<std::string, internal::Glance>;

struct TableEnds {
  CsvTop top;
  uint64_t footer_bytes = 0;
};

// Reads the two ends of files, or recalls a glance that was taken at them elsewhere.
class FileEnds {
 public:
  explicit FileEnds(const FileSource& source, Glances glances = {})
      : source_(source), glances_(std::move(glances)) {}

  const FileSource& source() const { return source_; }
  bool IsAtHand(const internal::FileLayout& file) const { return Recall(file) == nullptr; }

  // By the content alone. Fails for a file that is not text.
  absl::StatusOr<v1::DataOptions::Format> Sniff(const internal::FileLayout& file);
  // A glance has no sample of the rows. `fallback` is the mark of a file at hand that shows none.
  absl::StatusOr<TableEnds> ReadTable(const internal::FileLayout& file,
                                      const internal::DataLayout& layout,
                                      Decimal fallback = v1::DataOptions::DECIMAL_UNSPECIFIED);

  absl::StatusOr<internal::Glance> TakeGlance(const internal::FileLayout& file,
                                              const internal::DataLayout& layout);

 private:
  const internal::Glance* Recall(const internal::FileLayout& file) const;

  const FileSource& source_;
  const Glances glances_;
  TextWindow window_;
};

}  // namespace talweg
