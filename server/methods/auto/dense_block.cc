#include "server/methods/auto/dense_block.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "common/base/vectorised.h"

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
  // Where an unknown meets its kink or a bound along a step, and how much the slope rises there.
  struct Corner {
    double length;
    size_t unknown;
    double place;
    double rise;
  };
  struct LineMinimum {
    double length = 0;
    double gain = 0;
    std::optional<Corner> corner;  // If it lies at one.
  };

  void AddRow(size_t i, double factor, std::vector<double>& to) const {
    if (factor == 0) return;
    const std::span row = block_.Row(i);
    Vectorised([=, sums = to.data()] {
      for (size_t j = 0; j < row.size(); ++j) sums[j] += factor * row[j];
    });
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

  // Returns whether it reached the face's minimiser. If not, the face or its signs have changed.
  bool StepOnFace(double& gained) {
    UpdateFace();
    std::vector<double> step(x_.size());
    for (const size_t i : block_.face_) step[i] = -slopes_[i] - prices_[i].Slope(x_[i]);
    block_.Solve(step);
    const std::vector corners = FindCorners(step);
    const LineMinimum best = FollowLine(step, corners);
    std::vector<double> moved(x_.begin(), x_.end());
    // A clipped longer step can drop many unknowns at once.
    const double longest = std::min(1.0, 81 * best.length);
    for (const double divisor : {1, 3, 9, 27}) {
      const double length = longest / divisor;
      if (length <= 1.01 * best.length) break;
      for (const size_t i : block_.face_) {
        const Interval room = Regularizer::FaceRange(x_[i], block_.ranges_[i], prices_[i]);
        moved[i] = std::clamp(x_[i] + length * step[i], room.lower, room.upper);
      }
      if (MoveIfGains(moved, best.gain, gained)) return false;
    }
    for (const size_t i : block_.face_) {
      const Interval range = block_.ranges_[i];
      moved[i] = std::clamp(x_[i] + best.length * step[i], range.lower, range.upper);
    }
    if (best.corner) moved[best.corner->unknown] = best.corner->place;
    MoveIfGains(moved, -INFINITY, gained);
    return corners.empty();
  }

  // Those before the step's end, in their order.
  std::vector<Corner> FindCorners(std::span<const double> step) const {
    std::vector<Corner> corners;
    for (const size_t i : block_.face_) {
      const auto add = [&](double place, double rise) {
        const double length = (place - x_[i]) / step[i];
        if (length >= 0 && length < 1) corners.push_back({length, i, place, rise});
      };
      add(step[i] > 0 ? block_.ranges_[i].upper : block_.ranges_[i].lower, INFINITY);
      if (prices_[i].l1 > 0) add(0, 2 * prices_[i].l1 * std::abs(step[i]));
    }
    std::ranges::sort(corners, {}, [](Corner c) { return std::pair(c.length, c.unknown); });
    return corners;
  }

  // Goes past kinks for as long as that is downhill. Columns that make up for each other have many
  // in a row, and stopping at each would take a cycle.
  LineMinimum FollowLine(std::span<const double> step, std::span<const Corner> corners) const {
    double slope = 0;
    for (const size_t i : block_.face_) slope += step[i] * (slopes_[i] + prices_[i].Slope(x_[i]));
    const double curvature = -slope;  // Without corners, the slope would be 0 at the end.
    LineMinimum best;
    const auto advance = [&](double way) {
      best.gain -= way * (slope + curvature * way / 2);
      best.length += way;
      slope += curvature * way;
    };
    for (const Corner& corner : corners) {
      if (slope + curvature * (corner.length - best.length) > 0) break;
      advance(corner.length - best.length);
      slope += corner.rise;
      if (slope >= 0) return {best.length, best.gain, corner};
    }
    if (curvature > 0) advance(-slope / curvature);
    return best;
  }

  bool MoveIfGains(std::span<const double> moved, double least_gain, double& gained) {
    std::vector<double> slopes = slopes_;
    for (const size_t i : block_.face_) AddRow(i, moved[i] - x_[i], slopes);
    double gain = 0;
    for (const size_t i : block_.face_) {
      const Prices& prices = prices_[i];
      const double smooth = (slopes[i] + slopes_[i] + prices.ridge * (moved[i] + x_[i])) / 2;
      gain -= (moved[i] - x_[i]) * (smooth + prices.tilt) +
              prices.l1 * (std::abs(moved[i]) - std::abs(x_[i]));
    }
    if (gain <= least_gain) return false;
    gained += gain;
    std::ranges::copy(moved, x_.begin());
    slopes_ = std::move(slopes);
    return true;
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
  std::vector<uint32_t> gone;
  size_t kept = 0;
  for (size_t a = 0; a < face_.size(); ++a) {
    if (kept < face.size() && face[kept] == face_[a] && ridges[kept] == ridges_[a]) {
      ++kept;
    } else {
      gone.push_back(face_[a]);
    }
  }
  // The factor can lose a few unknowns, but gain none.
  if (kept < face.size() || gone.size() > face.size() / 20) factor_unknowns_.clear();
  for (size_t a = 0; a < gone.size() && !factor_unknowns_.empty(); ++a) {
    factor_.Drop(std::ranges::lower_bound(factor_unknowns_, gone[a]) - factor_unknowns_.begin());
  }
  face_ = std::move(face);
  ridges_ = std::move(ridges);
}

void DenseBlock::Factorise() {
  factor_ = {};  // So that the two never take memory at once.
  const size_t size = face_.size();
  std::vector<double> part(MatrixSize(size));
  for (size_t a = 0; a < size; ++a) {
    const std::span row = Row(face_[a]);
    double* to = &part[a * PaddedOrder(size)];
    for (size_t b = a; b < size; ++b) to[b] = row[face_[b]];
    to[a] += ridges_[a];
  }
  factor_ = Cholesky(std::move(part), size);
  factor_unknowns_ = face_;
}

void DenseBlock::Solve(std::span<double> q) {
  if (factor_unknowns_.empty()) Factorise();
  std::vector<double> part(factor_unknowns_.size());
  for (size_t a = 0; a < part.size(); ++a) part[a] = q[factor_unknowns_[a]];
  factor_.Solve(part);
  std::ranges::fill(q, 0);
  for (size_t a = 0; const size_t i : face_) {
    while (factor_unknowns_[a] != i) ++a;
    q[i] = part[a];
  }
}

}  // namespace talweg
