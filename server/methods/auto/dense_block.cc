#include "server/methods/auto/dense_block.h"

#include <utility>

namespace talweg {

// An active-set method that never goes uphill. Coordinate steps choose the face, and Newton steps
// on it do what coordinate steps cannot when the columns are correlated.
class DenseBlock::Search {
 public:
  Search(DenseBlock& block, std::span<const double> w, std::span<const double> g,
         std::span<const Prices> prices, std::span<double> x)
      : block_(block), prices_(prices), x_(x), slopes_(g.begin(), g.end()) {
    for (size_t i = 0; i < x.size(); ++i) AddRow(i, x[i] - w[i], slopes_);
  }

  void Run() {
    int solves = 0;
    double gained = 0;
    for (int cycle = 0; cycle < 30 && solves < 200; ++cycle) {
      const double gain = SweepCoordinates();
      if (cycle > 0 && gain <= 1e-14 * gained) break;
      gained += gain;
      // Sweeps cost far less than a factorisation, and bring the face near its final shape.
      for (int sweep = 0; sweep < 8 && cycle == 0 && prices_.back().l1 > 0; ++sweep)
        gained += SweepCoordinates();
      for (bool reached = false; !reached && solves < 200; ++solves) reached = StepOnFace(gained);
    }
    UpdateFace();
  }

 private:
  void AddRow(size_t i, double factor, std::vector<double>& to) const {
    if (factor == 0) return;
    const std::span row = block_.Row(i);
    for (size_t j = 0; j < row.size(); ++j) to[j] += factor * row[j];
  }

  void UpdateFace() {
    std::vector<uint32_t> face;
    std::vector<double> ridges;
    for (size_t i = 0; i < x_.size(); ++i) {
      if (!Regularizer::IsFree(x_[i], block_.ranges_[i], prices_[i])) continue;
      face.push_back(i);
      ridges.push_back(prices_[i].ridge);
    }
    block_.SetFace(std::move(face), std::move(ridges));
  }

  // Returns a lower bound on the decrease.
  double SweepCoordinates() {
    double gain = 0;
    for (size_t i = 0; i < x_.size(); ++i) {
      const double curvature = block_.Row(i)[i];
      const double best =
          prices_[i].Minimiser(curvature, curvature * x_[i] - slopes_[i], block_.ranges_[i]);
      const double change = best - std::exchange(x_[i], best);
      AddRow(i, change, slopes_);
      gain += curvature * change * change / 2;
    }
    return gain;
  }

  // Returns whether it reached the face's minimiser. If not, the face has shrunk.
  bool StepOnFace(double& gained) {
    UpdateFace();
    std::vector<double> step(x_.size());
    for (const size_t i : block_.face_) step[i] = -slopes_[i] - prices_[i].Slope(x_[i]);
    block_.Solve(step);
    std::vector<Interval> room(x_.size());
    double first_hit = 1;
    size_t blocker = x_.size();
    for (const size_t i : block_.face_) {
      room[i] = Regularizer::FaceRange(x_[i], block_.ranges_[i], prices_[i]);
      const double hit = ((step[i] > 0 ? room[i].upper : room[i].lower) - x_[i]) / step[i];
      if (step[i] != 0 && hit < first_hit) {
        first_hit = hit;
        blocker = i;
      }
    }
    // A clipped longer step can drop many unknowns at once. The step to the first bound is safe.
    double length = 1;
    for (int attempt = 0;; ++attempt, length /= 3) {
      const bool safe = length <= first_hit || attempt == 4;
      if (safe) length = first_hit;
      std::vector<double> moved(x_.begin(), x_.end());
      std::vector<double> slopes = slopes_;
      for (const size_t i : block_.face_) {
        const double next = x_[i] + (safe && i == blocker ? 2 : 1) * length * step[i];
        moved[i] = std::clamp(next, room[i].lower, room[i].upper);
        AddRow(i, moved[i] - x_[i], slopes);
      }
      double change = 0;
      for (const size_t i : block_.face_) {
        const double price = prices_[i].Slope((moved[i] + x_[i]) / 2);
        change += (moved[i] - x_[i]) * ((slopes[i] + slopes_[i]) / 2 + price);
      }
      if (!safe && change >= 0) continue;
      gained -= change;
      std::ranges::copy(moved, x_.begin());
      slopes_ = std::move(slopes);
      return blocker == x_.size();
    }
  }

  DenseBlock& block_;
  std::span<const Prices> prices_;
  std::span<double> x_;
  std::vector<double> slopes_;  // g + H (x - w)
};

DenseBlock::DenseBlock(std::vector<double> matrix, std::vector<Interval> ranges)
    : matrix_(std::move(matrix)), ranges_(std::move(ranges)) {
  for (size_t i = 0; i < order(); ++i) {
    if (ranges_[i].lower < ranges_[i].upper) face_.push_back(i);
  }
  ridges_.resize(face_.size());
}

void DenseBlock::Minimise(std::span<const double> w, std::span<const double> g,
                          std::span<const Prices> prices, std::span<double> x) {
  Search(*this, w, g, prices, x).Run();
}

void DenseBlock::SetFace(std::vector<uint32_t> face, std::vector<double> ridges) {
  factored_ = factored_ && face == face_ && ridges == ridges_;
  face_ = std::move(face);
  ridges_ = std::move(ridges);
}

void DenseBlock::Solve(std::span<double> q) {
  const size_t size = face_.size();
  if (!std::exchange(factored_, true)) {
    std::vector<double> part(MatrixSize(size));
    for (size_t a = 0; a < size; ++a) {
      const std::span row = Row(face_[a]);
      double* to = &part[a * PaddedOrder(size)];
      for (size_t b = a; b < size; ++b) to[b] = row[face_[b]];
      to[a] += ridges_[a];
    }
    factor_ = Cholesky(std::move(part), size);
  }
  std::vector<double> part(size);
  for (size_t a = 0; a < size; ++a) part[a] = q[face_[a]];
  factor_.Solve(part);
  std::ranges::fill(q, 0);
  for (size_t a = 0; a < size; ++a) q[face_[a]] = part[a];
}

}  // namespace talweg
