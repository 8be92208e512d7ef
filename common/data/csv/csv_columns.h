#pragma once

#include <span>
#include <string>

#include "common/data/csv/csv_header.h"
#include "talweg/internal/data.pb.h"

// Gives each column of a table its role.
namespace talweg {

// For training: turns the columns in the layout's options into names, and puts every other column
// of the first header into the encoding. `headers` is not empty, and each of them has names.
absl::Status ChooseColumns(std::span<const CsvHeader> headers, internal::DataLayout& layout);

// Adds a table for each header, which has the layout's columns and the `kept` ones, and skips the
// rest.
absl::Status AddTables(std::span<const CsvHeader> headers, std::span<const std::string> kept,
                       internal::DataLayout& layout);

}  // namespace talweg
