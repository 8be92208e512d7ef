#include "server/methods/auto/curvature_plan.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "common/link/curvature_shape.h"

namespace talweg {
namespace {

constexpr size_t kLargestPartialBlock = 1024;
constexpr double kManyCells = 8e6;
constexpr double kDiagonalCost = 0.5;  // In sweeps.
constexpr double kSketchCost = 0.3;
constexpr double kTermsPerUnknown = 10;  // Fewer give too noisy a block.
constexpr double kAmpleTermsPerUnknown = 1000;

// Costs are rough nanoseconds on one core. Only their ratios matter.
struct Costs {
  Costs(const MethodContext& context, size_t columns, bool coupled) {
    const DataSet& data = context.data;
    const double outputs = context.binding.shape.outputs;
    const double rows = data.totals.rows();
    const double shards = context.rounds.shards();
    sweep = 5e5 + data.totals.entries() * (outputs == 1 ? 0.7 : 0.7 * std::ceil(outputs / 8)) +
            4 * rows * outputs + shards * context.binding.shape.size();

    const double group = coupled ? outputs : 1;
    const double blocks = outputs / group;
    const double order = (columns + 1) * group;
    const auto counts = std::span(data.column_rows).first(columns);
    const double entries = (1 + std::accumulate(counts.begin(), counts.end(), 0.0) / rows) * group;
    unknowns = blocks * order;
    whole_rows = coupled && entries < 0.4 * order;  // Denser ones are mostly held with zeros.
    all_terms = whole_rows ? rows : rows * outputs;
    term = 20 + data.totals.entries() / rows + entries +
           (whole_rows ? entries * entries / 6 : std::min(entries * entries, order * order / 70));
    cells = blocks * order * order;
    fixed = cells * (order / 120 + shards / 2);
    // Where terms are very dear, a noisier block and more rounds are the better buy.
    fewest_terms = kTermsPerUnknown * unknowns;
    if (fewest_terms * term > 30 * sweep) fewest_terms /= 2;
    least = fixed + term * std::min(fewest_terms, all_terms);
    const bool covers_all = columns == context.binding.shape.features;
    search = covers_all && !context.binding.regularizer.is_smooth() ? 5 * fixed : 0;
  }

  double sweep, unknowns, cells, term, all_terms, fewest_terms, fixed, least;
  double search;    // What a step spends on finding its face, if the block has all columns.
  bool whole_rows;  // Workers draw a sparse row's coupled terms as one.
};

// Large data may have more cells than `most_cells`.
bool IsAffordable(const MethodContext& context, size_t columns, bool coupled, double sweeps,
                  double most_cells) {
  most_cells = std::clamp(context.data.totals.entries() / 8.0, most_cells, 2e7);
  if (std::pow(columns, 2) > most_cells) return false;  // Before Costs goes through them all.
  const Costs costs(context, columns, coupled);
  // With kinks the block never grows, so the search must not deter it now.
  const double search = IsSmooth(context.binding.problem.loss().kind()) ? costs.search : 0;
  return costs.cells <= most_cells && costs.least + search <= sweeps * costs.sweep;
}

// On sparse rows the blocks of single classes cost so little that more steps are the better buy.
bool ShouldCouple(const MethodContext& context) {
  const size_t features = context.binding.shape.features;
  return IsAffordable(context, features, true, 20, kManyCells) &&
         (!Costs(context, features, true).whole_rows ||
          IsAffordable(context, features, true, 5, kManyCells));
}

// Those that at least so many rows have.
size_t CountColumns(const DataSet& data, double least_rows) {
  const auto has_enough = [=](uint32_t rows) { return rows >= least_rows; };
  return std::ranges::partition_point(data.column_rows, has_enough) - data.column_rows.begin();
}

bool MayBeSketched(PointShape shape) {
  return shape.outputs == 1 && shape.features > kLargestPartialBlock;
}

// With the intercept, the groups and the zeros that fill it up.
double EntriesOfASketchedRow(const DataSet& data) {
  return 1.0 * data.totals.entries() / data.totals.rows() + 2 * kSketchRun;
}

// A step goes through them several times.
double SketchedRows(const DataSet& data) {
  const double rows = data.totals.rows();
  return std::min(std::clamp(1e5, rows / 20, rows / 10), 4e6 / EntriesOfASketchedRow(data));
}

// The rate rests on the last point's curvature, so more rows may be drawn than were meant to.
constexpr double kSketchRoom = 1.25;

double SketchBytes(const DataSet& data) {
  return kSketchRoom * SketchedRows(data) * EntriesOfASketchedRow(data) * kSketchEntryBytes;
}

// What a job takes up on its way should not be what fails it.
bool FitsAWorker(const MethodContext& context, double bytes) {
  return 2 * bytes + 50e6 <= context.rounds.WorkerMemory();
}

SketchPlan PlanSketch(const MethodContext& context, size_t block_columns) {
  const DataSet& data = context.data;
  if (!MayBeSketched(context.binding.shape) || !context.binding.regularizer.is_ridge()) return {};
  SketchPlan plan{.terms = SketchedRows(data)};
  const double share = plan.terms / data.totals.rows();
  const size_t met = CountColumns(data, 3 / share);
  // The intercept and the groups need places too.
  const size_t columns = std::min({met, static_cast<size_t>(plan.terms), kWidestSketch - 512});
  if (columns <= 2 * block_columns || plan.terms < 100.0 * context.rounds.shards()) return {};
  plan.request.set_columns(columns);
  plan.request.set_most_entries(kSketchRoom * share * EntriesOfASketchedRow(data) *
                                std::ranges::max(data.shard_rows));
  return plan;
}

}  // namespace

uint64_t SketchPlan::MostBytes(const DataSet& data, PointShape shape) {
  if (!MayBeSketched(shape)) return 0;
  return 2 * SketchBytes(data);
}

CurvaturePlan::CurvaturePlan(const MethodContext& context) {
  const PointShape shape = context.binding.shape;
  const bool softmax = context.binding.loss->couples_outputs();
  const double entries = context.data.totals.entries();
  const auto affordable = [&](size_t columns, double sweeps) {
    return IsAffordable(context, columns, false, sweeps, softmax ? kManyCells : kManyCells / 4);
  };
  coupled_ = softmax && ShouldCouple(context);
  columns_ = shape.features;
  // A block over everything saves so many rounds that it may cost several, the more so if
  // the rows are dense, since their columns are then mostly correlated.
  const bool dense = entries >= 0.1 * context.data.totals.rows() * shape.features;
  // Where an L1 penalty has to pick among about as many columns as there are rows, every step goes
  // through many faces, and factorises the block for each.
  const bool picks = context.binding.regularizer.l1() > 0 &&
                     IsSmooth(context.binding.problem.loss().kind()) &&
                     context.data.totals.rows() < 2 * shape.features;
  if (!coupled_ && !affordable(columns_, (dense ? 200 : 40) * (picks ? 0.1 : 1))) {
    columns_ = std::min(columns_, kLargestPartialBlock);
    while (columns_ > 0 && !affordable(columns_, 0.5)) columns_ /= 2;
    // Outside the block, each column that most rows have could pass for a second intercept.
    const size_t common = CountColumns(context.data, 0.75 * context.data.totals.rows());
    if (common > columns_ && common <= kLargestPartialBlock && affordable(common, 5))
      columns_ = common;
  }
  Settle(context, 0);
}

bool CurvaturePlan::Widen(const MethodContext& context, double sweeps) {
  const size_t features = context.binding.shape.features;
  const auto affordable = [&](bool coupled) {
    // A worker holds a few sums at a time.
    return IsAffordable(context, features, coupled, sweeps, kManyCells) &&
           FitsAWorker(context, 3 * sizeof(double) * Costs(context, features, coupled).cells);
  };
  const auto before = std::tuple(columns_, coupled_, terms_);
  // It takes all columns or none: a larger part of them would slow every step and save few.
  coupled_ = context.binding.loss->couples_outputs() && affordable(true);
  if (coupled_ || affordable(false)) columns_ = features;
  const bool had_diagonal = needs_diagonal_;
  Settle(context, sweeps);
  if (had_diagonal && columns_ < features) needs_diagonal_ = true;
  return before != std::tuple(columns_, coupled_, terms_);
}

void CurvaturePlan::Settle(const MethodContext& context, double sweeps) {
  const PointShape shape = context.binding.shape;
  const bool covers_all = columns_ == shape.features;
  complete_ = covers_all && coupled_ == context.binding.loss->couples_outputs();

  const Costs costs(context, columns_, coupled_);
  const double rows = context.data.totals.rows();
  unknowns_ = costs.unknowns;
  all_terms_ = costs.all_terms;
  fewest_terms_ = costs.fewest_terms;
  // A long search is wasted on a rough Hessian.
  const double search = complete_ ? costs.search : 0;
  const double budget =
      std::max((complete_ ? 0.3 : 0.1) * costs.sweep + search, sweeps * costs.sweep - costs.fixed);
  terms_ =
      std::max(fewest_terms_, std::min(budget / costs.term, kAmpleTermsPerUnknown * unknowns_));
  if (all_terms_ <= 1.5 * terms_ || all_terms_ * costs.term < 2e6) terms_ = all_terms_;
  // The sample may miss a rare feature; then the exact diagonal has to stand in.
  const double rarest = shape.features == 0 ? rows : context.data.column_rows.back();
  const bool misses = terms_ < all_terms_ && rarest * terms_ / all_terms_ < 50;
  // For a tail the survey's diagonal does as well, unless the curvature has no bound.
  needs_diagonal_ =
      covers_all ? misses : context.binding.problem.loss().kind() == v1::Loss::POISSON;

  // A step takes a sweep, two solves with the blocks, and its search.
  const double step = costs.sweep + costs.cells + search;
  fixed_cost_ = costs.fixed / step;
  term_cost_ = costs.term / step;
  sketch_ = PlanSketch(context, columns_);
}

double CurvaturePlan::cost() const {
  return fixed_cost_ + term_cost_ * terms_ + (needs_diagonal_ ? kDiagonalCost : 0) +
         (has_sketch() ? kSketchCost : 0);
}

bool CurvaturePlan::WantSketch(const MethodContext& context) {
  if (wants_sketch_ || sketch_.terms == 0) return false;
  wants_sketch_ = FitsAWorker(context, SketchBytes(context.data));
  return wants_sketch_;
}

internal::Curvature CurvaturePlan::Request(const Frame& frame, double total, uint32_t stride,
                                           uint64_t seed) const {
  internal::Curvature request;
  Assign(request.mutable_shifts(), frame.shifts);
  request.mutable_shifts()->Resize(static_cast<int>(columns_), 0);
  request.set_coupled(coupled_);
  request.set_diagonal(needs_diagonal_);
  request.set_seed(seed);
  // A sample of the rows gets a smaller sample of terms too, so that it stays cheap.
  const double terms = std::max(terms_ / std::sqrt(stride), fewest_terms_);
  request.set_rate(terms * stride >= all_terms_ ? 1e300 : std::min(terms / total, 1e300));
  // A small sample that misses features has far more noise than float32 adds.
  request.set_rough(columns_ == frame.spreads.size() && needs_diagonal_ &&
                    terms < std::min(all_terms_ / stride, 10 * fewest_terms_));
  if (has_sketch() && stride == 1 && std::isnormal(sketch_.terms / total)) {
    *request.mutable_sketch() = sketch_.request;
    request.mutable_sketch()->set_rate(sketch_.terms / total);
  }
  return request;
}

void CurvaturePlan::Enlarge() {
  // A part of the Hessian is never worth more than a third of a sweep.
  terms_ = std::min(complete_ ? 2 * terms_ : std::max(terms_, 0.3 / term_cost_), all_terms_);
  needs_diagonal_ = needs_diagonal_ || !complete_;
}

double CurvaturePlan::Damping(const internal::Sum& answer) const {
  return complete_ && needs_diagonal_ && answer.drawn_terms() > 0 ? 0.05 / terms_ : 0;
}

bool CurvaturePlan::IsAccurate(const internal::Sum& answer) const {
  return complete_ && (answer.drawn_terms() == 0 ||
                       (!needs_diagonal_ && answer.drawn_terms() >= 100 * unknowns_));
}

}  // namespace talweg
