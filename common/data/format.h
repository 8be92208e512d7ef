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

}  // namespace talweg
