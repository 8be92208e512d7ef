#include "server/store/folders.h"

#include <sys/stat.h>

#include <cerrno>

#include "common/base/atomic_file.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/files/descriptor.h"

namespace talweg {

namespace fs = std::filesystem;

absl::Status MakePrivateFolder(const fs::path& folder) {
  if (mkdir(folder.c_str(), 0700) == 0) {
    SyncFolder(folder.parent_path());
  } else if (errno != EEXIST) {
    return SystemError("create", folder.native());
  }
  return absl::OkStatus();
}

std::vector<fs::path> EntriesOf(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    entries.push_back(entry->path());
  }
  return entries;
}

absl::Status CheckListable(const fs::path& folder) {
  std::error_code error;
  const fs::directory_iterator first(folder, error);
  if (!error || error == std::errc::no_such_file_or_directory) return absl::OkStatus();
  return absl::UnavailableError(
      fmt::format("cannot read {}: {}", Printable(folder.native()), error.message()));
}

absl::Status RemoveAll(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (!error) return absl::OkStatus();
  return absl::InternalError(
      fmt::format("cannot remove {}: {}", Printable(path.native()), error.message()));
}

void RemoveDrafts(const fs::path& folder) {
  for (const fs::path& entry : EntriesOf(folder)) {
    if (entry.filename().native().starts_with('.')) RemoveAll(entry).IgnoreError();
  }
}

}  // namespace talweg
