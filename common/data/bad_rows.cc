#include "common/data/bad_rows.h"

#include <utility>

#include "common/data/text_window.h"

namespace talweg {

void AddBadRows(const internal::BadRows& from, internal::BadRows& to) {
  if (from.count() == 0) return;
  const uint64_t count = from.count() + to.count();
  if (to.count() == 0 ||
      std::pair(from.file(), from.offset()) < std::pair(to.file(), to.offset())) {
    to = from;
  }
  to.set_count(count);
}

absl::Status ReportBadRows(const internal::BadRows& bad_rows, const internal::DataLayout& layout,
                           const FileSource& source, std::vector<std::string>& notices) {
  if (bad_rows.count() == 0) return absl::OkStatus();
  if (std::cmp_greater_equal(bad_rows.file(), layout.files_size())) {
    return absl::InternalError("a bad row is not part of the data set");
  }
  TextWindow window;
  RETURN_IF_ERROR(window.Open(source, layout.files(static_cast<int>(bad_rows.file()))));
  const absl::Status first = window.Locate(bad_rows.offset(), bad_rows.cause());
  const uint64_t allowed = layout.options().max_bad_rows();
  if (bad_rows.count() > allowed) {
    return BadInput("there are more bad rows than --max-bad-rows {} allows. The first is in {}",
                    allowed, MessageOf(first));
  }
  notices.push_back(fmt::format("skipped {} bad row{}; the first is in {}", bad_rows.count(),
                                bad_rows.count() == 1 ? "" : "s", MessageOf(first)));
  return absl::OkStatus();
}

}  // namespace talweg
