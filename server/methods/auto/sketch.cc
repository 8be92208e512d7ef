#include "server/methods/auto/sketch.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "common/base/chunks.h"
#include "common/link/curvature_shape.h"

namespace talweg {
namespace {

constexpr size_t kMostLanes = 16;

// Four numbers at a time. Gather instructions would be slower than single loads.
using Run = double __attribute__((vector_size(kSketchRun * sizeof(double))));
using NarrowRun = float __attribute__((vector_size(kSketchRun * sizeof(float))));

// sums += the outer products of the part's rows, times x
void AddProducts(const internal::SketchRows& part, const double* __restrict x,
                 double* __restrict sums) {
  const SketchPlace* places = PlacesOf(part).data();
  const float* values = part.values().data();
  NarrowRun narrow;
  size_t begin = 0;
  for (const size_t end : part.ends()) {
    Run scores{};
    for (size_t e = begin; e < end; e += kSketchRun) {
      std::memcpy(&narrow, values + e, sizeof(narrow));
      scores += __builtin_convertvector(narrow, Run) *
                Run{x[places[e]], x[places[e + 1]], x[places[e + 2]], x[places[e + 3]]};
    }
    const double score = (scores[0] + scores[2]) + (scores[1] + scores[3]);
    for (size_t e = begin; e < end; e += kSketchRun) {
      std::memcpy(&narrow, values + e, sizeof(narrow));
      const Run terms = score * __builtin_convertvector(narrow, Run);
      for (size_t u = 0; u < kSketchRun; ++u) sums[places[e + u]] += terms[u];
    }
    begin = end;
  }
}

}  // namespace

Sketch::Sketch(std::vector<internal::SketchRows> parts, double scale,
               std::span<const Column> columns, double all_rows)
    : parts_(std::move(parts)), scale_(scale) {
  double rows = 0;
  double drawn = 0;
  for (const internal::SketchRows& part : parts_) {
    rows += part.ends_size();
    drawn += part.drawn();
  }
  // A sample makes columns that it has seldom met seem soft. So each gets the curvature of a few
  // more rows, unless no row was left to chance.
  constexpr double kMoreRows = 2;
  const double chance = drawn / rows;
  for (const Column& column : columns) {
    const double met = column.rows * rows / all_rows;
    diagonal_.push_back(column.added + chance * column.loss * kMoreRows / std::max(met, kMoreRows));
  }
}

void Sketch::Multiply(ThreadPool& pool, std::span<const double> x, std::vector<double>& room,
                      std::span<double> product) const {
  const size_t lanes = std::min(parts_.size(), kMostLanes);
  room.resize(lanes * width());
  pool.ParallelFor(lanes, [&](size_t lane) {
    double* sums = &room[lane * width()];
    std::fill_n(sums, width(), 0);
    for (size_t p = lane; p < parts_.size(); p += lanes) {
      Vectorised([&] { AddProducts(parts_[p], x.data(), sums); });
    }
  });
  ForChunks(pool, 0, width(), [&](Chunk chunk) {
    for (size_t i = chunk.begin; i < chunk.end; ++i) product[i] = diagonal_[i] * x[i];
    for (size_t lane = 0; lane < lanes; ++lane) {
      const double* sums = &room[lane * width()];
      for (size_t i = chunk.begin; i < chunk.end; ++i) product[i] += scale_ * sums[i];
    }
  });
}

void Sketch::Solve(ThreadPool& pool, absl::FunctionRef<void(std::span<double>)> precondition,
                   int most_steps, std::span<double> q) const {
  constexpr double kLeftOver = 0.06;  // Closer solves would only follow the noise of the sample.
  std::vector<double> residual(q.begin(), q.end());
  precondition(q);
  std::vector<double> direction(q.begin(), q.end());
  std::vector<double> work(width());
  std::vector<double> room;
  const double first_norm = Dot(residual, direction);
  double norm = first_norm;
  for (int step = 0; step < most_steps && norm > kLeftOver * first_norm; ++step) {
    Multiply(pool, direction, room, work);
    const double length = norm / Dot(direction, work);
    if (!(length > 0 && std::isfinite(length))) return;  // A row has overflowed float32.
    for (size_t i = 0; i < width(); ++i) {
      q[i] = (step == 0 ? 0 : q[i]) + length * direction[i];
      work[i] = residual[i] -= length * work[i];
    }
    precondition(work);
    const double last_norm = std::exchange(norm, Dot(residual, work));
    for (size_t i = 0; i < width(); ++i) direction[i] = work[i] + norm / last_norm * direction[i];
  }
}

}  // namespace talweg
