#include "common/link/worker_path.h"

#include <climits>
#include <filesystem>

#include "absl/strings/escaping.h"
#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace talweg {

absl::StatusOr<std::string> NormalWorkerPath(std::string_view path) {
  const auto refuse = [&](std::string_view cause) {
    return BadInput("the path {} {}; with --on-workers, give a path below the workers' --data-root",
                    Quoted(path), cause);
  };
  if (path.empty()) return refuse("is empty");
  if (path.size() >= PATH_MAX) return refuse("is too long");
  if (path.find('\0') != std::string_view::npos) return refuse("has a zero byte");
  if (path.starts_with('/')) return refuse("is absolute");
  std::filesystem::path normal;
  for (const std::filesystem::path& step : std::filesystem::path(path)) {
    if (step == "..") return refuse("has a '..'");
    if (!step.empty() && step != ".") normal /= step;
  }
  return normal.empty() ? "." : normal.native();
}

std::optional<WorkerFileId> WorkerFileId::Parse(const std::string& id) {
  if (id.find(':') != Digest::kDigits) return std::nullopt;
  WorkerFileId parsed{.digest = id.substr(0, Digest::kDigits)};
  if (!absl::CUnescape(id.substr(Digest::kDigits + 1), &parsed.path)) return std::nullopt;
  return parsed;
}

// An id is UTF-8, which a path need not be.
std::string WorkerFileId::ToString() const { return digest + ':' + absl::CEscape(path); }

}  // namespace talweg
