#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "common/data/text_window.h"
#include "talweg/v1/job.pb.h"

// What the name and the first bytes of a file say about it.
namespace talweg {

// Loads the start of the file. Refuses archives, binary files and UTF-16, saying what the file is
// and what to do.
absl::StatusOr<std::string_view> LoadHead(TextWindow& window);

// Unspecified for an extension that does not tell.
v1::DataOptions::Format FormatOfName(std::string_view name);

// Unspecified for text that would fit either format.
v1::DataOptions::Format FormatOfContent(std::string_view head);

// The name comes first.
inline v1::DataOptions::Format FormatOfFile(std::string_view name,
                                            v1::DataOptions::Format of_content) {
  const v1::DataOptions::Format of_name = FormatOfName(name);
  return of_name != v1::DataOptions::FORMAT_UNSPECIFIED ? of_name : of_content;
}

// Such as the markers and checksums that Spark, Hadoop and desktops leave in a folder of data.
inline bool StandsBesideData(std::string_view name) {
  return name.starts_with('_') || name.starts_with('.');
}

inline bool IsPattern(std::string_view path) {
  return path.find_first_of("*?[") != std::string_view::npos;
}

}  // namespace talweg
