#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "common/math/loss.h"
#include "worker/tasks/coupled_rows.h"
#include "worker/tasks/curvature_terms.h"

namespace talweg {

// Sums the dense blocks of the Hessian that a Curvature message asks for, from sampled rows.
class CurvatureBlocks {
 public:
  // The dense rows that are added to a matrix at a time.
  static size_t PanelRows(size_t order) { return std::min<size_t>(PaddedOrder(order), 192); }

  CurvatureBlocks(const internal::Curvature& request, const Loss& loss, Random random,
                  internal::Sum& sum);

  // `curvatures` include the rows' weights, and `slopes` do not.
  void Add(const Tile& tile, std::span<const double> slopes, std::span<const double> curvatures);
  void Finish();

 private:
  // A term that waits for its place in a matrix to reach the cache.
  struct Cell {
    double* place;
    double term;
  };

  template <class Visit>
  void Draw(std::span<const double> chances, Visit visit);
  // The curvatures, scaled so that every output has the same total.
  std::span<const double> EvenOut(std::span<const double> curvatures);
  // All terms of a sparse row take less time than one would in a panel, so it draws whole rows.
  void AddCoupledRows(const Tile& tile, std::span<const double> slopes,
                      std::span<const double> chances);
  // `at` is the place of the term's score in the tile.
  void AddTerm(const Tile& tile, size_t at, std::span<const double> slopes, double curvature,
               double probability);
  // Softmax's Hessian is the sum over classes k of p_k (e_k - p)(e_k - p)'. Sets `term_` to
  // `row` times e_k - p, and returns p_k.
  double CoupleRow(std::span<const TermEntry> row, std::span<const double> slopes, size_t label,
                   size_t k);
  void AddOuterProduct(std::span<const TermEntry> entries, double weight, size_t block);
  void AddDenseRow(const Block& rows, size_t row, double weight, size_t block);
  // Of zeros, for the caller to fill.
  double* NewPanelRow(size_t block);
  void AddWaitingCells();
  void Flush(size_t block);

  const internal::Curvature& request_;
  internal::Sum& sum_;
  size_t outputs_;
  bool is_softmax_;
  size_t order_;
  std::span<double> matrices_;
  TermDraws draws_;
  std::vector<double> chances_;
  std::optional<CoupledRows> coupled_rows_;
  TermReader reader_;
  std::vector<TermEntry> term_;
  std::vector<Cell> cells_;
  size_t waiting_ = 0;
  std::vector<std::vector<double>> panels_;  // Dense rows that wait to be added, for each block.
};

}  // namespace talweg
