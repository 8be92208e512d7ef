#include "server/selection/held_out.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "common/base/random.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/link/spans.h"
#include "common/link/sum_tree.h"
#include "common/model/metrics.h"
#include "server/loading/settle_problem.h"
#include "server/loading/totals.h"

namespace talweg {
namespace {

constexpr double kDefaultFraction = 0.2;

absl::StatusOr<std::vector<uint64_t>> FirstRowsOfPieces(Rounds& rounds) {
  internal::Task task;
  task.mutable_census();
  ASSIGN_OR_RETURN(const RoundResult result, rounds.Run(std::move(task)));
  std::vector<uint64_t> rows;
  for (const internal::ShardOutput& output : result.outputs) {
    const std::span pieces = View(output.piece_rows());
    rows.resize(std::max(rows.size(), pieces.size() * rounds.shards() + 1));
    for (size_t p = 0; p < pieces.size(); ++p)
      rows[p * rounds.shards() + output.shard()] = pieces[p];
  }
  std::exclusive_scan(rows.begin(), rows.end(), rows.begin(), uint64_t{0});
  return rows;
}

absl::StatusOr<std::vector<uint64_t>> EndsOfParts(const v1::Selection& selection, uint64_t rows) {
  if (rows < 2) return BadInput("the data has one row, so none can be held out");
  if (!selection.has_folds()) {
    const double fraction = selection.has_fraction() ? selection.fraction() : kDefaultFraction;
    return std::vector{std::clamp<uint64_t>(std::llround(fraction * rows), 1, rows - 1)};
  }
  if (selection.folds() > rows)
    return BadInput("--folds {} is more than the data's {} rows", selection.folds(), rows);
  std::vector<uint64_t> ends(selection.folds());
  for (size_t k = 0; k < ends.size(); ++k) ends[k] = rows * (k + 1) / ends.size();
  return ends;
}

// A fit without some class has no minimum, and its loss on that class would drown all else.
absl::Status KeepRareClasses(size_t classes, Rounds& rounds, internal::Split& split) {
  internal::Task task;
  *task.mutable_count_split() = split;
  ASSIGN_OR_RETURN(const RoundResult result, rounds.Run(std::move(task)));
  const std::span counts = View(result.sum.vector());
  const size_t parts = split.ends_size();
  bool any_held_out = false;
  for (size_t k = 0; k < classes; ++k) {
    size_t parts_with_class = 0;
    for (size_t part = 0; part < parts; ++part)
      parts_with_class += counts[part * classes + k] > 0 ? 1 : 0;
    if (parts_with_class == 1 && counts[parts * classes + k] == 0) {
      split.add_kept_classes(k);
    } else {
      any_held_out |= parts_with_class > 0;
    }
  }
  if (any_held_out) return absl::OkStatus();
  return BadInput("the data has too few rows of each class to hold any out");
}

}  // namespace

absl::Status SplitRows(const v1::Selection& selection, const internal::Bind& bind,
                       const MethodContext& context, std::vector<std::string>& notices) {
  internal::Task task;
  internal::Split& split = *task.mutable_split();
  ASSIGN_OR_RETURN(const std::vector ends, EndsOfParts(selection, context.data.totals.rows()));
  ASSIGN_OR_RETURN(const std::vector first_rows, FirstRowsOfPieces(context.rounds));
  Assign(split.mutable_ends(), ends);
  Assign(split.mutable_first_rows(), first_rows);
  split.set_seed(Random(~context.seed).Next());  // Unrelated to the order of a single pass.
  // Parts differ by at most a row, and a class with more rows than a part cannot be held out whole.
  const double most = (ends[0] + 2) * context.data.totals.greatest_weight();
  const auto is_rare = [&](const auto& label) { return label.second < most; };
  if (!bind.classes().empty() && std::ranges::any_of(context.data.labels, is_rare)) {
    RETURN_IF_ERROR(KeepRareClasses(bind.classes_size(), context.rounds, split));
  }
  if (!split.kept_classes().empty()) {
    notices.push_back(fmt::format(
        "classes too rare to hold out are left out of the validation: {}, such as {}",
        split.kept_classes_size(),
        Quoted(ClassName(FromProto(bind.classes(static_cast<int>(split.kept_classes(0))))))));
  }
  return context.rounds.Run(std::move(task)).status();
}

absl::Status HoldOut(std::optional<uint32_t> part, const internal::Bind* bind, Rounds& rounds) {
  internal::Task task;
  internal::Focus& focus = *task.mutable_focus();
  if (part) focus.set_held_out(*part);
  if (bind != nullptr) *focus.mutable_bind() = *bind;
  return rounds.Run(std::move(task)).status();
}

absl::StatusOr<DataSet> DescribeFittedRows(const internal::Bind& bind,
                                           const MethodContext& context) {
  internal::Task task;
  task.mutable_describe();
  ASSIGN_OR_RETURN(const RoundResult result, context.rounds.Run(std::move(task)));
  DataSet data;
  for (const internal::ShardOutput& output : result.outputs) {
    const internal::ShardSummary& summary = output.summary();
    data.shard_rows.push_back(summary.rows());
    AddTotals(summary, data.totals);
    for (int i = 0; i < summary.labels_size() && !bind.classes().empty(); ++i) {
      const double position = summary.labels(i).number();
      data.labels[FromProto(bind.classes(static_cast<int>(position)))] += summary.label_weights(i);
    }
  }
  data.totals.set_rounded(context.data.totals.rounded());
  // These only guide estimates of cost, so they need not be counted again.
  const double share = static_cast<double>(data.totals.rows()) / context.data.totals.rows();
  data.column_rows = context.data.column_rows;
  for (uint32_t& rows : data.column_rows) rows = static_cast<uint32_t>(std::ceil(rows * share));
  if (bind.problem().loss().kind() == v1::Loss::POISSON && data.totals.label_sum() == 0 &&
      !bind.problem().no_intercept()) {
    return BadInput(
        "every label but those held out is 0, so the Poisson loss has no minimum; try another "
        "--seed or more --folds");
  }
  return data;
}

absl::Status HeldOutScore::Add(std::span<const double> point, const MethodContext& context) {
  internal::Task task;
  Assign(task.mutable_score()->mutable_point(), point);
  task.mutable_score()->set_resolution(
      std::clamp((1U << 20) / context.rounds.shards(), 256U, 4096U));
  ASSIGN_OR_RETURN(RoundResult result, context.rounds.Run(std::move(task)));

  std::array<std::vector<WeightedValue>, 2> scores;
  for (const internal::ShardOutput& output : result.outputs) {
    for (int k = 0; k < std::min(output.ranks_size(), 2); ++k) {
      const internal::Ranks& ranks = output.ranks(k);
      for (int i = 0; i < ranks.scores_size(); ++i)
        scores[k].push_back({ranks.scores(i), ranks.weights(i)});
    }
  }
  for (auto& list : scores) std::ranges::sort(list, {}, &WeightedValue::value);
  if (const std::optional auc = AreaUnderCurve(scores[0], scores[1])) {
    weighted_auc_ += *auc * result.sum.weight();
    auc_weight_ += result.sum.weight();
  }
  return AddSum(std::move(result.sum), total_);
}

void HeldOutScore::WriteMetrics(v1::Loss::Kind loss, v1::Validation::Candidate& candidate) const {
  const double weight = total_.weight();
  AddMetric("loss", total_.loss() / weight, candidate);
  if (IsClassifier(loss)) {
    AddMetric("accuracy", total_.vector(0) / weight, candidate);
    AddMetric("auc", auc_weight_ > 0 ? std::optional(weighted_auc_ / auc_weight_) : std::nullopt,
              candidate);
  } else {
    AddMetric("rmse", std::sqrt(total_.vector(0) / weight), candidate);
    AddMetric("mae", total_.vector(1) / weight, candidate);
  }
}

void AddMetric(const std::string& name, std::optional<double> value,
               v1::Validation::Candidate& candidate) {
  v1::Validation::Metric& metric = *candidate.add_metrics();
  metric.set_name(name);
  if (value) metric.set_value(std::isnan(*value) ? INFINITY : *value);
}

}  // namespace talweg
