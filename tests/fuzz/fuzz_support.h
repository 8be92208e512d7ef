#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "common/data/files/descriptor.h"
#include "talweg/v1/job.pb.h"

namespace talweg {

// What each target defines.
void Fuzz(std::string_view input);

// Aborts unless `holds`.
void Require(bool holds, std::string_view claim);

// Whatever the input, a failure has to blame it, in words that are safe for a terminal.
void RequireClean(const absl::Status& status);

// Reads the text in one piece and in many. Both must give the same sound rows, or an error.
// Arrays are checked a column at a time, so their first fault depends on the cut.
void RequireSameRowsHoweverCut(std::string_view text, const v1::DataOptions& options,
                               bool same_error = true);

// A file in memory, for the parsers that take a path.
class InputFile {
 public:
  explicit InputFile(std::string_view content);
  std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_.number()); }

 private:
  Descriptor descriptor_;
};

}  // namespace talweg
