#include "server/loading/settle_columns.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "common/base/chunks.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/tables/column_types.h"
#include "common/data/tables/feature_keys.h"
#include "server/loading/column_notices.h"

namespace talweg {
namespace {

using Column = v1::Encoding::Column;

constexpr double kRowsToJudgeBy = 100;
constexpr double kMostDistinct = 0.95;

bool IsCrossedByName(const v1::DataOptions& options, const std::string& name) {
  return std::ranges::any_of(options.crosses(), [&](const v1::DataOptions::Cross& cross) {
    return cross.first() == name || cross.second() == name;
  });
}

struct Findings {
  CellCensus census;
  uint64_t values = 0;  // Distinct ones, in a column of categories.
};

std::vector<Findings> Examine(const internal::ShardSummary& totals, std::span<const uint64_t> keys,
                              std::span<const DictionaryEntry> entries,
                              const internal::DataLayout& layout, ThreadPool& pool) {
  const size_t parts = std::min<size_t>(pool.threads(), keys.size() / Chunk::kSize + 1);
  std::vector found(parts, std::vector<Findings>(totals.columns_size()));
  pool.ParallelFor(parts, [&](size_t part) {
    for (size_t f = keys.size() * part / parts; f < keys.size() * (part + 1) / parts; ++f) {
      const DictionaryEntry& entry = entries[f];
      if (!IsHashed(keys[f]) || !IsCategoryTerm(layout.encoding(), entry.term) ||
          !layout.guessed(static_cast<int>(entry.term))) {
        continue;
      }
      found[part][entry.term].census.Add(entry.spelling, entry.rows);
      ++found[part][entry.term].values;
    }
  });
  std::vector<Findings> findings(totals.columns_size());
  for (const std::vector<Findings>& part : found) {
    for (size_t c = 0; c < part.size(); ++c) {
      findings[c].census.Add(part[c].census);
      findings[c].values += part[c].values;
    }
  }
  for (int c = 0; c < totals.columns_size(); ++c) {
    if (layout.encoding().columns(c).type() != Column::NUMBER) continue;
    const internal::ColumnSummary& column = totals.columns(c);
    findings[c].census = {totals.rows() - column.missing() - column.words(), column.words()};
  }
  return findings;
}

// A word in a column that is certain to hold numbers is then an error with its file and line.
bool CorrectGuesses(std::span<const Findings> findings, internal::DataLayout& layout) {
  bool corrected = false;
  for (int c = 0; c < layout.guessed_size(); ++c) {
    Column& column = *layout.mutable_encoding()->mutable_columns(c);
    const CellCensus& census = findings[c].census;
    const bool was_right = column.type() == Column::NUMBER ? census.words == 0 : census.IsText();
    if (!layout.guessed(c) || was_right) continue;
    column.set_type(census.IsText() ? Column::CATEGORY : Column::NUMBER);
    layout.set_guessed(c, census.IsText());
    corrected = true;
  }
  return corrected;
}

// Returns whether any was.
bool LeaveOutUseless(const internal::ShardSummary& totals, std::span<const Findings> findings,
                     internal::DataLayout& layout) {
  const double rows = std::max<double>(totals.rows(), totals.weight());
  std::vector<std::string> empty;
  std::vector<std::string> distinct;
  for (int c = 0; c < layout.guessed_size(); ++c) {
    Column& column = *layout.mutable_encoding()->mutable_columns(c);
    const bool is_empty = column.type() == Column::NUMBER && findings[c].census.numbers == 0;
    const bool is_distinct = rows >= kRowsToJudgeBy && findings[c].values > kMostDistinct * rows;
    if ((!is_empty && !is_distinct) || IsCrossedByName(layout.options(), column.name())) continue;
    (is_empty ? empty : distinct).push_back(Quoted(column.name()));
    column.set_type(Column::LEFT_OUT);
    layout.set_guessed(c, false);
  }
  if (!empty.empty()) layout.add_notices("left out for having no value: " + ShortList(empty));
  if (!distinct.empty()) {
    layout.add_notices(fmt::format(
        "left out for having another value in nearly every row: {}. --text makes features of a "
        "column's words, and --categorical of its values",
        ShortList(distinct)));
  }
  return !empty.empty() || !distinct.empty();
}

// The rows' norms were taken with 0 in the place of each missing number.
void SettleMeans(DataSet& data) {
  internal::ShardSummary& totals = data.totals;
  double squares = 0;
  for (int c = 0; c < totals.columns_size(); ++c) {
    const internal::ColumnSummary& found = totals.columns(c);
    Column& column = *data.encoding.mutable_columns(c);
    const double weight = totals.weight() - found.missing_weight();
    if (column.type() != Column::NUMBER || weight <= 0) continue;
    column.set_mean(found.sum() / weight);
    if (found.missing() == 0) continue;
    squares += column.mean() * column.mean();
    totals.set_squared_norms(totals.squared_norms() +
                             found.missing_weight() * column.mean() * column.mean());
  }
  if (squares == 0) return;
  const double norm = std::sqrt(squares) * (totals.rounded() ? 1 + 1e-7 : 1);
  totals.set_greatest_norm(std::hypot(totals.greatest_norm(), norm));
  totals.set_greatest_weighted_norm(
      std::hypot(totals.greatest_weighted_norm(), totals.greatest_weight() * norm));
}

}  // namespace

absl::StatusOr<bool> SettleTypes(const internal::ShardSummary& totals,
                                 std::span<const uint64_t> keys,
                                 std::span<const DictionaryEntry> entries, ThreadPool& pool,
                                 internal::DataLayout& layout) {
  const std::vector<Findings> findings = Examine(totals, keys, entries, layout, pool);
  // Without crosses, the features of a column can be dropped from the rows as they are.
  const bool read_again =
      CorrectGuesses(findings, layout) ||
      (LeaveOutUseless(totals, findings, layout) && layout.options().cross_all());
  if (read_again) RETURN_IF_ERROR(ListCrosses(layout));
  return read_again;
}

absl::StatusOr<std::vector<uint32_t>> ChooseFeatures(const internal::DataLayout& layout,
                                                     std::span<const uint64_t> keys,
                                                     std::span<const DictionaryEntry> entries,
                                                     ThreadPool& pool, DataSet& data) {
  const v1::Encoding& encoding = data.encoding = layout.encoding();
  if (layout.options().cross_all() && encoding.crosses().empty()) {
    return BadInput("--cross all needs two columns of categories; --categorical makes them");
  }
  SettleMeans(data);
  const size_t columns = encoding.columns_size();
  const auto least_count = static_cast<double>(layout.options().min_count());
  std::vector<uint64_t> features_of_term(columns + encoding.crosses_size());
  size_t rare = 0;
  std::vector<uint32_t> chosen;
  chosen.reserve(keys.size());
  for (size_t f = 0; f < keys.size(); ++f) {
    const DictionaryEntry& entry = entries[f];
    const bool hashed = IsHashed(keys[f]);
    const size_t term = hashed ? entry.term : keys[f] % columns;
    if (term < columns) {
      const Column::Type type = encoding.columns(static_cast<int>(term)).type();
      if (hashed ? type == Column::LEFT_OUT : type != Column::NUMBER) continue;
    }
    if (hashed && entry.Count() < least_count) {
      ++rare;
      continue;
    }
    ++features_of_term[term];
    chosen.push_back(f);
  }
  std::vector<uint32_t> counts(chosen.size());
  data.keys.resize(chosen.size());
  data.names.resize(chosen.size());
  ForChunks(pool, 0, chosen.size(), [&](Chunk chunk) {
    for (size_t i = chunk.begin; i < chunk.end; ++i) {
      const DictionaryEntry& entry = entries[chosen[i]];
      const uint64_t key = data.keys[i] = keys[chosen[i]];
      counts[i] = entry.rows;
      data.names[i] = IsHashed(key) ? SpelledFeatureName(encoding, entry.term, entry.spelling)
                                    : PlainFeatureName(encoding, key);
    }
  });
  if (rare > 0) {
    data.notices.push_back(
        fmt::format("--min-count left out {} of {} features", rare, rare + counts.size()));
  }
  if (counts.empty()) {
    return BadInput("no feature is left{}", data.notices.empty() ? "" : ": " + data.notices.back());
  }
  AddColumnNotices(features_of_term, data);
  return counts;
}

}  // namespace talweg
