#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "talweg/v1/job.pb.h"

// What the name and the first bytes of a file say about it.
namespace talweg {

// Refuses archives, binary files and UTF-16, saying what the file is and what to do.
absl::Status RequirePlainText(std::string_view name, std::string_view head);

// From the extension, then the content. Unspecified if the content would fit either format.
v1::DataOptions::Format GuessFormat(std::string_view name, std::string_view head);

}  // namespace talweg
