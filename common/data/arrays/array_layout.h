#pragma once

#include <string_view>
#include <vector>

#include "common/data/csv/csv_header.h"
#include "common/data/files/file.h"
#include "talweg/internal/data.pb.h"

// The part of layout.h that is about array files. A matrix counts as LIBSVM, and a table as CSV.
namespace talweg {

// The columns that may stand beside a matrix.
inline constexpr std::string_view kMatrixLabel = "label";
inline constexpr std::string_view kMatrixWeight = "weight";
inline constexpr std::string_view kMatrixOffset = "offset";

// Whether the first file does. The others then have to.
absl::StatusOr<bool> HoldsArrays(const internal::DataLayout& layout, const FileSource& source);

// Completes a layout that has the files and the options of a job.
absl::StatusOr<internal::DataLayout> InspectArrays(internal::DataLayout layout,
                                                   const FileSource& source);

// Checks that the files have the layout's format, and returns a header for each table.
absl::StatusOr<std::vector<CsvHeader>> ReadArrayHeaders(internal::DataLayout& layout,
                                                        const FileSource& source);

}  // namespace talweg
