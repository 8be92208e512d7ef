#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "common/data/files/file.h"
#include "talweg/internal/data.pb.h"

// The account of the rows that --max-bad-rows lets the readers skip.
namespace talweg {

void AddBadRows(const internal::BadRows& from, internal::BadRows& to);

// Fails if there are more than the layout allows. Otherwise adds a notice, if there are any.
absl::Status ReportBadRows(const internal::BadRows& bad_rows, const internal::DataLayout& layout,
                           const FileSource& source, std::vector<std::string>& notices);

}  // namespace talweg
