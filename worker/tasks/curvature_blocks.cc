#include "worker/tasks/curvature_blocks.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "common/base/vectorised.h"
#include "common/link/spans.h"
#include "worker/shards/entries.h"
#include "worker/shards/kernels.h"

namespace talweg {

CurvatureBlocks::CurvatureBlocks(const internal::Curvature& request, const Loss& loss,
                                 Random random, internal::Sum& sum)
    : request_(request),
      sum_(sum),
      outputs_(loss.outputs()),
      is_softmax_(loss.couples_outputs()),
      order_(BlockOrder(request, outputs_)),
      matrices_(AllocateZeros(sum.mutable_blocks(), BlocksSize(request, outputs_))),
      draws_(request.rate(), random),
      reader_(request, request.shifts_size()),
      cells_(512 + PaddedOrder(order_) / 6),
      panels_(BlockCount(request, outputs_)) {}

void CurvatureBlocks::Add(const Tile& tile, std::span<const double> slopes,
                          std::span<const double> curvatures) {
  const std::span chances = is_softmax_ ? EvenOut(curvatures) : curvatures;
  if (request_.coupled() && !tile.block->is_dense()) return AddCoupledRows(tile, slopes, chances);
  Draw(chances, [&](size_t at, double probability) {
    AddTerm(tile, at, slopes, curvatures[at], probability);
  });
}

template <class Visit>
void CurvatureBlocks::Draw(std::span<const double> chances, Visit visit) {
  draws_.ForEach(chances, [&](size_t at, double probability) {
    if (probability < 1) sum_.set_drawn_terms(sum_.drawn_terms() + 1);
    visit(at, probability);
  });
}

// A rare class has as many weights as any other, and so needs as many terms. Losses with flat parts
// do better without this, since it would leave to chance the few terms that they have.
std::span<const double> CurvatureBlocks::EvenOut(std::span<const double> curvatures) {
  std::vector<double> factors(outputs_);  // At first, each class's total.
  for (size_t at = 0; at < curvatures.size(); at += outputs_) {
    for (size_t k = 0; k < outputs_; ++k) factors[k] += curvatures[at + k];
  }
  const double mean = std::accumulate(factors.begin(), factors.end(), 0.0) / outputs_;
  for (double& factor : factors) factor = factor > 0 ? mean / (factor + 1e-9 * mean) : 0;
  chances_.resize(curvatures.size());
  for (size_t at = 0; at < curvatures.size(); at += outputs_) {
    for (size_t k = 0; k < outputs_; ++k) chances_[at + k] = factors[k] * curvatures[at + k];
  }
  return chances_;
}

void CurvatureBlocks::AddCoupledRows(const Tile& tile, std::span<const double> slopes,
                                     std::span<const double> chances) {
  if (!coupled_rows_) coupled_rows_.emplace(order_ / outputs_, outputs_);
  const auto of_row = [&](std::span<const double> list, size_t i) {
    return list.subspan(i * outputs_, outputs_);
  };
  std::vector<double> row_chances(tile.rows());
  for (size_t i = 0; i < tile.rows(); ++i) row_chances[i] = Totals(of_row(chances, i)).sum;
  Draw(row_chances, [&](size_t i, double probability) {
    const Block& block = *tile.block;
    const size_t row = tile.begin + i;
    coupled_rows_->Add(reader_.Read(block, row), of_row(slopes, i),
                       static_cast<size_t>(block.labels[row]), block.weight(row) / probability);
  });
}

void CurvatureBlocks::AddTerm(const Tile& tile, size_t at, std::span<const double> slopes,
                              double curvature, double probability) {
  const size_t i = at / outputs_;
  const size_t k = at % outputs_;
  const size_t row = tile.begin + i;
  if (tile.block->is_dense() && !request_.coupled() && request_.factor().empty()) {
    return AddDenseRow(*tile.block, row, curvature / probability, k);
  }
  const std::span entries = reader_.Read(*tile.block, row);
  if (!request_.coupled()) return AddOuterProduct(entries, curvature / probability, k);
  const double p = CoupleRow(entries, slopes.subspan(i * outputs_, outputs_),
                             static_cast<size_t>(tile.block->labels[row]), k);
  AddOuterProduct(term_, tile.block->weight(row) * p / probability, 0);
}

double CurvatureBlocks::CoupleRow(std::span<const TermEntry> row, std::span<const double> slopes,
                                  size_t label, size_t k) {
  term_.clear();
  for (const TermEntry& entry : row) {
    for (size_t c = 0; c < outputs_; ++c) {
      const double direction = (c == k ? 1.0 : 0.0) - (c == label ? 1.0 : 0.0) - slopes[c];
      term_.push_back({static_cast<uint32_t>(entry.index * outputs_ + c), entry.value * direction});
    }
  }
  return slopes[k] + (k == label ? 1 : 0);
}

void CurvatureBlocks::AddOuterProduct(std::span<const TermEntry> entries, double weight,
                                      size_t block) {
  const size_t stride = PaddedOrder(order_);
  if (entries.size() * 6 < stride) {
    double* matrix = &matrices_[block * MatrixSize(order_)];
    for (size_t a = 0; a < entries.size(); ++a) {
      if (waiting_ + entries.size() > cells_.size()) AddWaitingCells();
      const double factor = weight * entries[a].value;
      const uint32_t index = entries[a].index;
      Cell* out = &cells_[waiting_];
      for (const TermEntry& other : entries.subspan(a)) {
        *out = {matrix + std::min(index, other.index) * stride + std::max(index, other.index),
                factor * other.value};
        __builtin_prefetch(out++->place, 1);
      }
      waiting_ += entries.size() - a;
    }
    return;
  }
  double* row = NewPanelRow(block);
  const double root = std::sqrt(weight);
  for (const TermEntry& entry : entries) row[entry.index] = root * entry.value;
}

void CurvatureBlocks::AddDenseRow(const Block& rows, size_t row, double weight, size_t block) {
  const std::span shifts = View(request_.shifts());
  double* out = NewPanelRow(block);
  const double root = out[0] = std::sqrt(weight);
  VisitEntries(rows, [&](auto /*columns*/, auto values) {
    Vectorised([=, x = values + rows.starts[row]] {
      for (size_t j = 0; j < shifts.size(); ++j) out[j + 1] = root * (x[j] - shifts[j]);
    });
  });
}

double* CurvatureBlocks::NewPanelRow(size_t block) {
  const size_t stride = PaddedOrder(order_);
  std::vector<double>& panel = panels_[block];
  if (panel.size() == PanelRows(order_) * stride) Flush(block);
  panel.reserve(PanelRows(order_) * stride);
  panel.resize(panel.size() + stride);
  return &panel[panel.size() - stride];
}

void CurvatureBlocks::AddWaitingCells() {
  for (const Cell& cell : std::span(cells_).first(std::exchange(waiting_, 0))) {
    *cell.place += cell.term;
  }
}

void CurvatureBlocks::Flush(size_t block) {
  if (panels_[block].empty()) return;
  AddOuterProducts(panels_[block], order_, matrices_.subspan(block * MatrixSize(order_)),
                   request_.rough());
  panels_[block].clear();
}

void CurvatureBlocks::Finish() {
  AddWaitingCells();
  if (coupled_rows_) coupled_rows_->AddTo(matrices_);
  for (size_t block = 0; block < panels_.size(); ++block) Flush(block);
}

}  // namespace talweg
