#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

// How the server and the workers name a file below a --data-root.
namespace talweg {

// The one spelling of a path: no "." and no empty step, or "." alone for the root itself.
// BadInput for a path that is empty, absolute or too long, or has ".." or a zero byte.
absl::StatusOr<std::string> NormalWorkerPath(std::string_view path);

// The id in a FileLayout says both where the file is and what it holds. So any worker can find
// and check it, and what is cached under the id cannot be of other content.
struct WorkerFileId {
  // Nothing for the id of an upload.
  static std::optional<WorkerFileId> Parse(const std::string& id);
  std::string ToString() const;

  std::string digest;
  std::string path;
};

}  // namespace talweg
