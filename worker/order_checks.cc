#include "worker/order_checks.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <set>
#include <utility>
#include <vector>

#include "common/base/ascends.h"
#include "common/base/status.h"
#include "common/data/text_window.h"
#include "common/job/spec.h"
#include "common/link/binding.h"
#include "common/link/spans.h"

namespace talweg {
namespace {

// Null if all is well, or else the part that is at fault.
using Fault = const char*;

bool IsAmount(double x) { return std::isfinite(x) && x >= 0; }

template <class List>
bool AllFinite(const List& list) {
  return std::ranges::all_of(list, [](double x) { return std::isfinite(x); });
}

Fault CheckShards(const internal::Order& order, uint32_t shards) {
  if (shards == 0 || shards > kMaxShards) return "number of shards";
  if (order.shards().empty()) return "list of shards";
  std::vector<uint32_t> numbers;
  numbers.reserve(order.shards_size());
  for (const internal::ShardInput& input : order.shards()) numbers.push_back(input.shard());
  std::ranges::sort(numbers);
  const bool distinct = std::ranges::adjacent_find(numbers) == numbers.end();
  return distinct && numbers.back() < shards ? nullptr : "list of shards";
}

Fault CheckTable(const internal::TableLayout& table, const internal::DataLayout& layout) {
  using Column = internal::TableLayout::Column;
  if (table.separator().size() != 1 || table.columns().empty() || !table.kept().empty()) {
    return "table";
  }
  std::vector<bool> taken(layout.encoding().columns_size());
  int labels = 0;
  for (const Column& column : table.columns()) {
    if (!Column::Role_IsValid(column.role())) return "column";
    labels += column.role() == Column::LABEL ? 1 : 0;
    if (column.role() != Column::FEATURE) continue;
    if (column.position() >= taken.size() || taken[column.position()]) return "column";
    taken[column.position()] = true;
  }
  return labels == (layout.options().label_column().empty() ? 0 : 1) ? nullptr : "label column";
}

Fault CheckLoad(const internal::Load& load) {
  const internal::DataLayout& layout = load.layout();
  const auto columns = static_cast<uint32_t>(layout.encoding().columns_size());
  if (!layout.guessed().empty() && std::cmp_not_equal(layout.guessed_size(), columns)) {
    return "encoding";
  }
  for (const v1::Encoding::Cross& cross : layout.encoding().crosses()) {
    if (cross.first() >= columns || cross.second() >= columns) return "cross";
  }
  const bool is_table = layout.options().format() == v1::DataOptions::CSV;
  std::set<uint32_t> tables;
  for (const internal::Piece& piece : load.pieces()) {
    if (std::cmp_greater_equal(piece.file(), layout.files_size())) return "piece";
    const internal::FileLayout& file = layout.files(static_cast<int>(piece.file()));
    if (piece.begin() > piece.end() || piece.end() > file.size() ||
        piece.end() - piece.begin() > 4 * uint64_t{TextWindow::kLongestRow}) {
      return "piece";
    }
    if (is_table) tables.insert(file.table());
  }
  for (const uint32_t table : tables) {
    if (std::cmp_greater_equal(table, layout.tables_size())) return "table";
    if (const Fault fault = CheckTable(layout.tables(static_cast<int>(table)), layout))
      return fault;
  }
  return nullptr;
}

Fault CheckProblem(const internal::Bind& bind) {
  const v1::Problem& problem = bind.problem();
  const v1::Loss::Kind loss = problem.loss().kind();
  if (loss == v1::Loss::KIND_UNSPECIFIED || !v1::Loss::Kind_IsValid(loss) ||
      !IsAmount(problem.loss().parameter())) {
    return "loss";
  }
  const v1::Constraint& set = problem.constraint();
  if (!IsAmount(problem.l1()) || !IsAmount(problem.l2())) return "penalty";
  if (!IsAmount(set.size()) || !(set.lower() <= set.upper())) return "constraint";
  std::set<LabelValue> classes;
  for (const internal::Label& label : bind.classes()) {
    if (!std::isfinite(label.number()) || !classes.insert(FromProto(label)).second) return "class";
  }
  const bool fits = IsClassifier(loss) ? classes.size() >= 2 : classes.empty();
  return fits && classes.size() <= kMaxClasses ? nullptr : "list of classes";
}

Fault CheckBind(const internal::Bind& bind) {
  if (const Fault fault = CheckProblem(bind)) return fault;
  const int features = bind.keys_size();
  if (features * OutputsFor(bind.classes_size()) > kMaxWeights) {
    return "number of weights";
  }
  if (bind.lower_size() != bind.upper_size() ||
      (!bind.lower().empty() && bind.lower_size() != features) ||
      !std::ranges::equal(bind.lower(), bind.upper(), std::less_equal())) {
    return "list of bounds";
  }
  if ((!bind.units().empty() && bind.units_size() != features) ||
      !std::ranges::all_of(bind.units(), IsAmount)) {
    return "list of units";
  }
  return nullptr;
}

Fault CheckNumbering(const internal::Bind& bind) {
  const std::span keys = View(bind.keys());
  if (!Ascends(keys)) return "list of keys";
  if (View(bind.columns()).size() != keys.size() ||
      std::ranges::any_of(bind.columns(), [&](uint32_t column) { return column >= keys.size(); })) {
    return "list of columns";
  }
  return AllFinite(bind.means()) ? nullptr : "mean";
}

Fault CheckSplit(const internal::Split& split) {
  const bool sound = std::ranges::is_sorted(split.first_rows()) &&
                     std::ranges::is_sorted(split.ends()) &&
                     std::ranges::is_sorted(split.kept_classes()) &&
                     std::cmp_less_equal(split.ends_size(), kMaxFolds);
  return sound ? nullptr : "split";
}

Fault CheckLocalSteps(const internal::LocalSteps& steps) {
  const v1::Method& method = steps.method();
  if (method.kind() == v1::Method::AUTO || !v1::Method::Kind_IsValid(method.kind()) ||
      !IsAmount(method.step_size())) {
    return "method";
  }
  if (!std::isfinite(steps.total_weight()) || steps.total_weight() <= 0) return "total weight";
  if (method.batch_rows() > kMaxBatchRows || steps.steps() > kMaxSteps ||
      steps.steps_taken() > kMaxSteps) {
    return "number of steps or rows";
  }
  const double rows = 1.0 * (steps.steps_taken() + steps.steps()) * method.batch_rows();
  return method.one_pass() && rows > 1e18 ? "number of steps or rows" : nullptr;
}

Fault CheckTask(const internal::Task& task) {
  if (!task.columns().empty() &&
      (!(task.has_survey() || task.has_sweep()) || !Ascends(View(task.columns())))) {
    return "list of columns";
  }
  switch (task.kind_case()) {
    case internal::Task::kLoad:
      return CheckLoad(task.load());
    case internal::Task::kBind: {
      const Fault fault = CheckBind(task.bind());
      return fault != nullptr ? fault : CheckNumbering(task.bind());
    }
    case internal::Task::kFocus:
      return task.focus().has_bind() ? CheckBind(task.focus().bind()) : nullptr;
    case internal::Task::kSplit:
      return CheckSplit(task.split());
    case internal::Task::kCountSplit:
      return CheckSplit(task.count_split());
    case internal::Task::kLocalSteps:
      return CheckLocalSteps(task.local_steps());
    case internal::Task::kSurvey:
      return AllFinite(task.survey().shifts()) ? nullptr : "shift";
    case internal::Task::kSweep:
      return IsAmount(task.sweep().smoothing()) ? nullptr : "smoothing";
    case internal::Task::kAscent:
      return IsAmount(task.ascent().scale()) ? nullptr : "scale";
    case internal::Task::kBatch:
      return std::isfinite(task.batch().factor()) ? nullptr : "factor";
    default:
      return nullptr;
  }
}

}  // namespace

absl::Status CheckOrder(const internal::Order& order, const internal::Task& task) {
  Fault fault = CheckShards(order, task.has_load() ? task.load().shards() : order.job_shards());
  if (fault == nullptr) fault = CheckTask(task);
  if (fault == nullptr) return absl::OkStatus();
  return absl::InternalError(fmt::format("a worker was sent an order with a malformed {}", fault));
}

}  // namespace talweg
