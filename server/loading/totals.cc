#include "server/loading/totals.h"

#include <algorithm>

#include "common/data/bad_rows.h"

namespace talweg {
namespace {

void AddColumn(const internal::ColumnSummary& from, internal::ColumnSummary& to) {
  to.set_missing(to.missing() + from.missing());
  to.set_missing_weight(to.missing_weight() + from.missing_weight());
  to.set_words(to.words() + from.words());
  to.set_sum(to.sum() + from.sum());
  to.set_fractional(to.fractional() || from.fractional());
  to.set_unordered(to.unordered() || from.unordered());
  to.set_greatest(std::max(to.greatest(), from.greatest()));
}

}  // namespace

void AddTotals(const internal::ShardSummary& from, internal::ShardSummary& to) {
  AddBadRows(from.bad_rows(), *to.mutable_bad_rows());
  if (from.rows() == 0) return;
  for (int c = 0; c < from.columns_size(); ++c) {
    AddColumn(from.columns(c), c < to.columns_size() ? *to.mutable_columns(c) : *to.add_columns());
  }
  to.set_word_labels(to.word_labels() + from.word_labels());
  // Chan's formula for the spread of two groups.
  const double share = from.weight() / (to.weight() + from.weight());
  const double step = from.target_mean() - to.target_mean();
  to.set_target_spread(to.target_spread() + from.target_spread() +
                       step * step * to.weight() * share);
  to.set_target_mean(to.target_mean() + step * share);
  const double label_step =
      to.rows() == 0 ? 0 : from.label_sum() / from.weight() - to.label_sum() / to.weight();
  to.set_label_spread(to.label_spread() + from.label_spread() +
                      label_step * label_step * to.weight() * share);
  to.set_least_weight(to.rows() == 0 ? from.least_weight()
                                     : std::min(to.least_weight(), from.least_weight()));
  to.set_rows(to.rows() + from.rows());
  to.set_entries(to.entries() + from.entries());
  to.set_rounded(to.rounded() || from.rounded());
  to.set_fractional_labels(to.fractional_labels() || from.fractional_labels());
  to.set_weight(to.weight() + from.weight());
  to.set_label_sum(to.label_sum() + from.label_sum());
  to.set_exposure(to.exposure() + from.exposure());
  to.set_squared_norms(to.squared_norms() + from.squared_norms());
  to.set_greatest_weight(std::max(to.greatest_weight(), from.greatest_weight()));
  to.set_greatest_target(std::max(to.greatest_target(), from.greatest_target()));
  to.set_greatest_offset(std::max(to.greatest_offset(), from.greatest_offset()));
  to.set_greatest_norm(std::max(to.greatest_norm(), from.greatest_norm()));
  to.set_greatest_weighted_norm(
      std::max(to.greatest_weighted_norm(), from.greatest_weighted_norm()));
}

}  // namespace talweg
