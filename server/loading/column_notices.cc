#include "server/loading/column_notices.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "common/base/text.h"

namespace talweg {
namespace {

using Column = v1::Encoding::Column;

// The words of "store_id", "storeId", "Store ID" and "IDstore" all include "id".
std::vector<std::string> WordsOf(std::string_view name) {
  std::vector<std::string> words(1);
  for (size_t i = 0; i < name.size(); ++i) {
    const bool hump = i > 0 && absl::ascii_islower(name[i - 1]) && absl::ascii_isupper(name[i]);
    const bool letter = absl::ascii_isalpha(name[i]) || static_cast<signed char>(name[i]) < 0;
    if (hump || !letter || (i == 2 && name.starts_with("ID"))) words.emplace_back();
    if (letter) words.back() += absl::ascii_tolower(name[i]);
  }
  return words;
}

bool LooksLikeAnId(const std::string& name, const internal::ColumnSummary& column,
                   const internal::ShardSummary& totals) {
  constexpr auto kTellingWords = std::to_array<std::string_view>(
      {"id", "uid", "userid", "key", "code", "zip", "zipcode", "postcode", "plz", "sku", "phone"});
  constexpr uint64_t kRowsToJudgeBy = 100;
  if (column.fractional()) return false;
  const std::vector<std::string> words = WordsOf(name);
  if (std::ranges::find_first_of(words, kTellingWords) != words.end()) return true;
  // Numbers that ascend, or that add up like n consecutive ones in any order.
  const auto rows = static_cast<double>(totals.rows());
  return totals.rows() >= kRowsToJudgeBy && column.greatest() >= rows - 1 &&
         column.sum() >= totals.weight() * (rows - 1) / 2 &&
         (!column.unordered() || column.sum() == rows * (column.greatest() - (rows - 1) / 2));
}

}  // namespace

std::string ShortList(std::span<const std::string> items) {
  constexpr size_t kListed = 12;
  const size_t listed = std::min(items.size(), kListed);
  return fmt::format(
      "{}{}", fmt::join(items.first(listed), ", "),
      listed < items.size() ? fmt::format(" and {} more", items.size() - listed) : "");
}

void AddColumnNotices(std::span<const uint64_t> features_of_term, DataSet& data) {
  std::map<Column::Type, std::vector<std::string>> by_type;
  std::vector<std::string> with_gaps;
  std::vector<std::string> ids;
  for (int c = 0; c < data.encoding.columns_size(); ++c) {
    const Column& column = data.encoding.columns(c);
    const std::string name = Printable(column.name());
    if (column.type() != Column::NUMBER) {
      by_type[column.type()].push_back(fmt::format("{} ({})", name, features_of_term[c]));
      continue;
    }
    by_type[Column::NUMBER].push_back(name);
    const internal::ColumnSummary& found = data.totals.columns(c);
    if (found.missing() > 0) {
      with_gaps.push_back(fmt::format("{} in {}", found.missing(), Quoted(column.name())));
    }
    if (LooksLikeAnId(column.name(), found, data.totals)) ids.push_back(Quoted(column.name()));
  }
  std::vector<std::string> table;
  const auto add_line = [&](std::string_view kind, size_t count, const std::string& details) {
    if (count > 0) table.push_back(fmt::format("{:<10} {:>3}  {}", kind, count, details));
  };
  for (const auto& [type, kind] :
       {std::pair(Column::NUMBER, "numbers"), std::pair(Column::CATEGORY, "categories"),
        std::pair(Column::TEXT, "text")}) {
    add_line(kind, by_type[type].size(), ShortList(by_type[type]));
  }
  const std::span crosses = features_of_term.subspan(data.encoding.columns_size());
  add_line("crosses", crosses.size(),
           fmt::format("with {} pairs of values", std::reduce(crosses.begin(), crosses.end())));
  data.notices.insert(data.notices.begin(), table.begin(), table.end());
  if (!with_gaps.empty()) {
    data.notices.push_back("missing numbers get their column's mean and an indicator feature: " +
                           ShortList(with_gaps));
  }
  if (!ids.empty()) {
    data.notices.push_back(fmt::format(
        "read as amounts, but like ids or codes: {}. If so, use --ignore or --categorical",
        ShortList(ids)));
  }
}

}  // namespace talweg
