#include "common/data/tables/column_types.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "common/base/status.h"
#include "common/data/tables/cell.h"

namespace talweg {
namespace {

// What spreadsheets and statistics programs write where they have no number.
bool IsPlaceholder(std::string_view cell) {
  constexpr auto kDashes = std::to_array<std::string_view>({"\u2013", "\u2014", "\u2212", "…"});
  if (!cell.empty() && absl::ascii_isalnum(cell[0])) return cell.starts_with("Err:");
  const bool is_error = cell.starts_with('#') && (cell.ends_with('!') || cell.ends_with('?'));
  return is_error || cell.find_first_not_of("-.#") == std::string_view::npos ||
         std::ranges::count(kDashes, cell) > 0;
}

}  // namespace

void CellCensus::Add(std::string_view cell, uint64_t times) {
  if (IsMissing(cell)) return;
  if (LooksLikeNumber(cell)) {
    numbers += times;
  } else {
    (IsPlaceholder(cell) ? placeholders : words) += times;
  }
}

absl::Status ListCrosses(internal::DataLayout& layout) {
  using Column = v1::Encoding::Column;
  v1::Encoding& encoding = *layout.mutable_encoding();
  const auto& columns = encoding.columns();
  encoding.clear_crosses();
  std::set<std::pair<int, int>> listed;
  const auto add = [&](int first, int second) {
    if (!listed.insert(std::minmax(first, second)).second) return absl::OkStatus();
    if (encoding.crosses_size() == kMaxCrosses) {
      return BadInput("--cross makes more than {} pairs of columns, which is the limit",
                      kMaxCrosses);
    }
    v1::Encoding::Cross& cross = *encoding.add_crosses();
    cross.set_first(first);
    cross.set_second(second);
    return absl::OkStatus();
  };
  const auto position = [&](const std::string& name) {
    return static_cast<int>(std::ranges::find(columns, name, &Column::name) - columns.begin());
  };
  for (const v1::DataOptions::Cross& cross : layout.options().crosses()) {
    RETURN_IF_ERROR(add(position(cross.first()), position(cross.second())));
  }
  if (!layout.options().cross_all()) return absl::OkStatus();
  std::vector<int> categories;
  for (int second = 0; second < columns.size(); ++second) {
    if (columns[second].type() != Column::CATEGORY) continue;
    for (const int first : categories) RETURN_IF_ERROR(add(first, second));
    categories.push_back(second);
  }
  return absl::OkStatus();
}

}  // namespace talweg
