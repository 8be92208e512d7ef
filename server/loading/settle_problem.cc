#include "server/loading/settle_problem.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/link/spans.h"

namespace talweg {
namespace {

absl::StatusOr<v1::Loss::Kind> GuessLoss(const DataSet& data, bool table) {
  const size_t distinct = data.labels.size();
  const bool numeric = data.totals.fractional_labels() || (table && distinct > 100);
  if (data.totals.word_labels() > 0 || distinct == 2) return v1::Loss::LOGISTIC;
  if (numeric) return v1::Loss::SQUARED;
  if (distinct == 1) return v1::Loss::LOGISTIC;  // Refused later, by the name of its one class.
  return BadInput(
      "the labels are {}{} different whole numbers; choose --loss logistic for classes, --loss "
      "squared for amounts or --loss poisson for counts",
      distinct > kMaxClasses ? "over " : "", std::min(distinct, kMaxClasses));
}

// "Yes" and "yes" are likely one class, but "A" and "a" may well be two.
absl::Status CheckLetterCase(const DataSet& data, bool loss_is_guessed,
                             std::vector<std::string>& notices) {
  absl::flat_hash_map<std::string, std::string> spellings;
  for (const auto& [label, weight] : data.labels) {
    const auto* word = std::get_if<std::string>(&label);
    if (word == nullptr) continue;
    const auto [first, is_new] = spellings.emplace(absl::AsciiStrToLower(*word), *word);
    if (is_new) continue;
    const std::string finding = fmt::format("the labels {} and {} differ only in letter case",
                                            Quoted(first->second), Quoted(*word));
    if (loss_is_guessed) {
      return BadInput("{}; spell them alike, or keep them apart with --loss logistic", finding);
    }
    notices.push_back(finding + ", and are separate classes");
    break;
  }
  return absl::OkStatus();
}

absl::Status SettleClasses(const DataSet& data, internal::Bind& bind) {
  if (data.labels.size() == 1) {
    return BadInput("every row has the label {}, and a classifier needs more than one class",
                    Quoted(ClassName(data.labels.begin()->first)));
  }
  if (data.labels.size() > kMaxClasses) {
    return BadInput("the labels have over {} classes; if they are amounts, use --loss squared",
                    kMaxClasses);
  }
  std::vector<LabelValue> classes;
  classes.reserve(data.labels.size());
  for (const auto& [label, weight] : data.labels) classes.push_back(label);
  if (std::holds_alternative<std::string>(classes.back()))
    std::ranges::sort(classes, {}, ClassName);
  for (const LabelValue& label : classes) *bind.add_classes() = ToProto(label);
  return absl::OkStatus();
}

// Finds the key of a feature that the user names.
class FeatureNames {
 public:
  explicit FeatureNames(const DataSet& data) {
    for (size_t f = 0; f < data.names.size(); ++f) keys_.emplace(data.names[f], data.keys[f]);
    for (size_t f = 0; f < data.names.size(); ++f) {
      lower_case_keys_.emplace(absl::AsciiStrToLower(data.names[f]), data.keys[f]);
    }
  }

  std::optional<uint64_t> KeyOf(const std::string& feature) const {
    if (keys_.empty()) {
      uint64_t key = 0;
      const auto [end, error] =
          std::from_chars(feature.data(), feature.data() + feature.size(), key);
      return error == std::errc() && *end == '\0' ? std::optional(key) : std::nullopt;
    }
    if (const auto found = keys_.find(feature); found != keys_.end()) return found->second;
    const auto found = lower_case_keys_.find(absl::AsciiStrToLower(feature));
    return found == lower_case_keys_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  absl::flat_hash_map<absl::string_view, uint64_t> keys_;
  absl::flat_hash_map<std::string, uint64_t> lower_case_keys_;
};

absl::Status SettleBounds(const v1::Problem& problem, const DataSet& data, internal::Bind& bind,
                          std::vector<std::string>& notices) {
  if (problem.bounds().empty()) return absl::OkStatus();
  bind.mutable_lower()->Resize(bind.keys_size(), -INFINITY);
  bind.mutable_upper()->Resize(bind.keys_size(), INFINITY);
  const FeatureNames names(data);
  size_t absent = 0;
  for (const v1::FeatureBounds& bounds : problem.bounds()) {
    const std::optional key = names.KeyOf(bounds.feature());
    if (!key)
      return BadInput("--bounds names {}, which is not a feature", Quoted(bounds.feature()));
    const auto found = std::ranges::lower_bound(data.keys, *key);
    if (found == data.keys.end() || *found != *key) {
      ++absent;
      continue;
    }
    const int column = static_cast<int>(data.columns[found - data.keys.begin()]);
    if (std::isfinite(bind.lower(column)) || std::isfinite(bind.upper(column))) {
      return BadInput("--bounds for feature {} are given twice", Quoted(bounds.feature()));
    }
    if (bounds.has_lower()) bind.set_lower(column, bounds.lower());
    if (bounds.has_upper()) bind.set_upper(column, bounds.upper());
  }
  if (absent > 0) {
    notices.push_back(
        fmt::format("features in --bounds that no row has keep the weight 0: {}", absent));
  }
  return absl::OkStatus();
}

absl::Status CheckSolvable(const DataSet& data, const internal::Bind& bind) {
  const size_t outputs = OutputsFor(bind.classes_size());
  const size_t weights = (data.keys.size() + 1) * outputs;
  if (weights > kMaxWeights) {
    return BadInput("{} features with {} outputs need {} weights ({} MB a copy); the limit is {}",
                    data.keys.size(), outputs, weights, weights * sizeof(double) / 1'000'000,
                    kMaxWeights);
  }
  const v1::Problem& problem = bind.problem();
  if (data.keys.empty() &&
      (problem.no_intercept() || problem.constraint().kind() == v1::Constraint::SIMPLEX)) {
    return BadInput("no row has a feature");
  }
  const internal::ShardSummary& totals = data.totals;
  if (!std::isfinite(totals.squared_norms() + totals.target_spread() + totals.label_sum() +
                     totals.greatest_weighted_norm())) {
    return BadInput(
        "the data has numbers so large that their squares overflow; scale them below 1e150");
  }
  if (problem.loss().kind() == v1::Loss::POISSON && totals.label_sum() == 0 &&
      !problem.no_intercept()) {
    return BadInput("every label is 0, so the Poisson loss has no minimum");
  }
  return absl::OkStatus();
}

}  // namespace

double DefaultL2(const DataSet& data, const internal::Bind& bind) {
  const v1::Problem& problem = bind.problem();
  if (problem.has_l1() || std::isfinite(Binding(bind).regularizer.MaxNorm())) return 0;
  const double n = std::max<double>(data.totals.rows(), data.totals.weight());
  const double deviation = std::sqrt(data.totals.label_spread() / data.totals.weight());
  // Equal labels can come out with a deviation that is nothing but the rounding of their mean.
  const bool varies = deviation > 1e-13 * std::abs(data.totals.label_sum() / data.totals.weight());
  return problem.loss().kind() == v1::Loss::QUANTILE && varies ? 1 / (n * deviation) : 1 / n;
}

std::string ClassName(const LabelValue& label) {
  const auto* number = std::get_if<double>(&label);
  return number != nullptr ? fmt::format("{}", *number) : std::get<std::string>(label);
}

absl::StatusOr<internal::Bind> SettleProblem(const v1::Problem& problem,
                                             const internal::DataLayout& layout,
                                             const DataSet& data,
                                             std::vector<std::string>& notices) {
  if (data.totals.rows() == 0) {
    const bool weighted = !layout.options().weight_column().empty();
    return BadInput("the data has no rows{}", weighted ? " of positive weight" : "");
  }
  notices.insert(notices.end(), data.notices.begin(), data.notices.end());
  internal::Bind bind;
  for (const v1::Encoding::Column& column : data.encoding.columns()) bind.add_means(column.mean());
  v1::Problem& settled = *bind.mutable_problem();
  settled = problem;
  settled.clear_bounds();
  v1::Loss& loss = *settled.mutable_loss();
  const bool loss_is_guessed = loss.kind() == v1::Loss::KIND_UNSPECIFIED;
  if (loss_is_guessed) {
    ASSIGN_OR_RETURN(const auto kind,
                     GuessLoss(data, layout.options().format() == v1::DataOptions::CSV));
    loss.set_kind(kind);
  }
  if (loss.kind() == v1::Loss::QUANTILE && !loss.has_parameter()) loss.set_parameter(0.5);
  if (settled.constraint().kind() == v1::Constraint::SIMPLEX && !settled.constraint().has_size()) {
    settled.mutable_constraint()->set_size(1);
  }
  if (IsClassifier(loss.kind())) {
    RETURN_IF_ERROR(SettleClasses(data, bind));
    RETURN_IF_ERROR(CheckLetterCase(data, loss_is_guessed, notices));
  }
  const v1::DataOptions& options = layout.options();
  if (loss.kind() == v1::Loss::LOGISTIC && bind.classes_size() > 2 &&
      !(options.offset_column().empty() && options.exposure_column().empty())) {
    notices.emplace_back("the offset has no effect: it raises the scores of all classes alike");
  }
  RETURN_IF_ERROR(CheckSolvable(data, bind));
  Assign(bind.mutable_keys(), data.keys);
  Assign(bind.mutable_columns(), data.columns);
  RETURN_IF_ERROR(SettleBounds(problem, data, bind, notices));
  if (!problem.has_l2()) settled.set_l2(DefaultL2(data, bind));
  return bind;
}

}  // namespace talweg
