#include "worker/tasks/curvature_blocks.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/base/vectorised.h"
#include "common/link/spans.h"
#include "worker/shards/entries.h"

namespace talweg {

CurvatureBlocks::CurvatureBlocks(const internal::Curvature& request, size_t outputs, Random random,
                                 internal::Sum& sum)
    : request_(request),
      sum_(sum),
      outputs_(outputs),
      order_(BlockOrder(request, outputs)),
      matrices_(AllocateZeros(sum.mutable_blocks(), BlocksSize(request, outputs))),
      random_(random),
      credit_(random_.Uniform()),
      shifted_values_(request.shifts_size()),
      group_sums_(GroupCount(request)),
      cells_(512 + PaddedOrder(order_) / 6),
      panels_(BlockCount(request, outputs)) {
  for (int j = 0; j < request.shifts_size(); ++j) {
    if (request.shifts(j) != 0) shifted_.push_back(j);
  }
}

void CurvatureBlocks::Add(const Tile& tile, std::span<const double> slopes,
                          std::span<const double> curvatures) {
  constexpr size_t kGroup = 8;
  const double rate = request_.rate();
  for (size_t first = 0; first < curvatures.size(); first += kGroup) {
    const size_t end = std::min(first + kGroup, curvatures.size());
    // Mostly no term of a group is drawn.
    const double all = rate * std::reduce(&curvatures[first], curvatures.data() + end);
    if (all < std::min(credit_, 1.0)) {
      credit_ -= all;
      continue;
    }
    for (size_t at = first; at < end; ++at) {
      const double probability = std::min(1.0, rate * curvatures[at]);
      if (Draws(probability)) AddTerm(tile, at, slopes, curvatures[at], probability);
    }
  }
}

bool CurvatureBlocks::Draws(double probability) {
  if (probability == 1) return true;
  credit_ -= probability;
  if (credit_ >= 0 || probability == 0) return false;
  credit_ += 2 * random_.Uniform();
  sum_.set_drawn_terms(sum_.drawn_terms() + 1);
  return true;
}

void CurvatureBlocks::AddTerm(const Tile& tile, size_t at, std::span<const double> slopes,
                              double curvature, double probability) {
  const size_t i = at / outputs_;
  const size_t k = at % outputs_;
  const size_t row = tile.begin + i;
  if (std::holds_alternative<Block::AllColumns>(tile.block->columns) && !request_.coupled() &&
      request_.factor().empty()) {
    return AddDenseRow(*tile.block, row, curvature / probability, k);
  }
  ReadRow(*tile.block, row);
  if (!request_.coupled()) return AddOuterProduct(row_, curvature / probability, k);
  const double p = CoupleRow(slopes.subspan(i * outputs_, outputs_),
                             static_cast<size_t>(tile.block->labels[row]), k);
  const double weight = tile.block->weights.empty() ? 1 : tile.block->weights[row];
  AddOuterProduct(term_, weight * p / probability, 0);
}

void CurvatureBlocks::ReadRow(const Block& block, size_t row) {
  const std::span shifts = View(request_.shifts());
  const size_t start = block.starts[row];
  const size_t size = block.starts[row + 1] - start;
  const std::span factor = View(request_.factor());
  const std::span groups = View(request_.groups());
  row_.resize(1 + size + shifted_.size() + group_sums_.size());
  Entry* out = row_.data();
  *out++ = {0, 1};
  VisitEntries(block, [&](auto columns, auto values) {
    double ungrouped = 0;  // In memory, each term would wait longer for the last.
    for (size_t e = 0; e < size; ++e) {
      const uint32_t j = (columns + start)[e];
      if (j >= shifts.size()) {
        const double term = factor.empty() ? 0 : factor[j] * (values + start)[e];
        if (j < groups.size()) {
          group_sums_[groups[j]] += term;
        } else {
          ungrouped += term;
        }
        continue;
      }
      *out = {j + 1, shifted_values_[j] = (values + start)[e]};
      out += shifts[j] == 0 && out->value != 0 ? 1 : 0;
    }
    if (!factor.empty()) group_sums_[0] += ungrouped;
  });
  for (const uint32_t j : shifted_)
    *out++ = {j + 1, std::exchange(shifted_values_[j], 0) - shifts[j]};
  for (uint32_t index = shifts.size(); double& sum : group_sums_) {
    *out = {++index, std::exchange(sum, 0)};
    out += out->value != 0 ? 1 : 0;
  }
  row_.resize(out - row_.data());
}

double CurvatureBlocks::CoupleRow(std::span<const double> slopes, size_t label, size_t k) {
  term_.clear();
  for (const Entry& entry : row_) {
    for (size_t c = 0; c < outputs_; ++c) {
      const double direction = (c == k ? 1.0 : 0.0) - (c == label ? 1.0 : 0.0) - slopes[c];
      term_.push_back({static_cast<uint32_t>(entry.index * outputs_ + c), entry.value * direction});
    }
  }
  return slopes[k] + (k == label ? 1 : 0);
}

void CurvatureBlocks::AddOuterProduct(std::vector<Entry>& entries, double weight, size_t block) {
  const size_t stride = PaddedOrder(order_);
  if (entries.size() * 6 < stride) {
    double* matrix = &matrices_[block * MatrixSize(order_)];
    for (size_t a = 0; a < entries.size(); ++a) {
      if (waiting_ + entries.size() > cells_.size()) AddWaitingCells();
      const double factor = weight * entries[a].value;
      const uint32_t index = entries[a].index;
      Cell* out = &cells_[waiting_];
      for (const Entry& other : std::span(entries).subspan(a)) {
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
  for (const Entry& entry : entries) row[entry.index] = root * entry.value;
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
  for (size_t block = 0; block < panels_.size(); ++block) Flush(block);
}

}  // namespace talweg
