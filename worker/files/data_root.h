#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/data/files/descriptor.h"

namespace talweg {

// The folder that --data-root names, and the only way to what lies below it. Thread-safe.
//
// It takes one step of a path at a time, from the descriptor of the last, and follows symbolic
// links itself. The kernel is never given a link to follow or a "..", so no rename or swap during
// the walk leads outside, and nothing outside is even looked up.
class DataRoot {
 public:
  struct Entry {
    Descriptor descriptor;
    bool is_folder = false;
  };

  static absl::StatusOr<DataRoot> At(const std::filesystem::path& folder);

  // A regular file or a folder, for reading. NotFound if there is nothing, and BadInput for
  // anything else, such as a pipe or a link that leaves the root.
  absl::StatusOr<Entry> Open(const std::string& path) const;

 private:
  DataRoot(Descriptor folder, std::vector<std::filesystem::path> spellings)
      : folder_(std::move(folder)), spellings_(std::move(spellings)) {}

  Descriptor folder_;
  // What an absolute link that stays inside starts with.
  std::vector<std::filesystem::path> spellings_;
};

}  // namespace talweg
