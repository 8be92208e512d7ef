#include "tests/reference/optimum.h"

#include <algorithm>
#include <cmath>

namespace talweg::reference {
namespace {

// FISTA (Beck and Teboulle, 2009) with backtracking, restarted whenever it goes uphill.
Vector Descend(const Table& table, const Space& space, double smoothing, Vector x) {
  const v1::Problem& problem = space.problem;
  v1::Problem smooth_part = problem;
  smooth_part.clear_l1();
  Vector y = x;
  double step = 1;
  for (int iteration = 0, run = 0; iteration < 500; ++iteration, step *= 1.1) {
    Vector gradient = Gradient(table, problem.loss(), y, smoothing);
    for (size_t i = table.outputs; i < y.size(); ++i) gradient[i] += problem.l2() * y[i];
    if (problem.no_intercept()) std::fill_n(gradient.begin(), table.outputs, 0);
    const double value = Objective(table, smooth_part, y, smoothing);
    Vector next(y.size());
    for (;; step /= 2) {
      for (size_t i = 0; i < y.size(); ++i) next[i] = y[i] - step * gradient[i];
      const std::span weights = std::span(next).subspan(table.outputs);
      std::ranges::copy(space.Prox(weights, step), weights.begin());
      double ceiling = value * (1 + 1e-14);
      for (size_t i = 0; i < y.size(); ++i) {
        ceiling += (next[i] - y[i]) * (gradient[i] + (next[i] - y[i]) / (2 * step));
      }
      if (Objective(table, smooth_part, next, smoothing) <= ceiling) break;
    }
    if (Difference(next, y) <= 1e-8 * step) return next;
    double uphill = 0;
    for (size_t i = 0; i < y.size(); ++i) uphill += (y[i] - next[i]) * (next[i] - x[i]);
    run = uphill > 0 ? 0 : run + 1;
    for (size_t i = 0; i < y.size(); ++i) y[i] = next[i] + run / (run + 3.0) * (next[i] - x[i]);
    x = next;
  }
  return x;
}

using Equations = std::vector<std::vector<long double>>;

// Gauss-Jordan elimination of a positive definite system. The last column is the right-hand side.
Vector Solve(Equations rows) {
  const size_t n = rows.size();
  for (size_t p = 0; p < n; ++p) {
    for (size_t i = 0; i < n; ++i) {
      const long double factor = i == p ? 0 : rows[i][p] / rows[p][p];
      for (size_t j = p; j <= n; ++j) rows[i][j] -= factor * rows[p][j];
    }
  }
  Vector solution(n);
  for (size_t i = 0; i < n; ++i) solution[i] = rows[i][n] / rows[i][i];
  return solution;
}

Vector NewtonStep(const Table& table, const v1::Problem& problem, const Vector& point) {
  const size_t n = point.size();
  Equations equations(n, std::vector<long double>(n + 1));
  const double total = TotalWeight(table);
  for (const Row& row : table.rows) {
    const auto slope = [&](double z) { return LossSlopes(problem.loss(), row.label, {&z, 1})[0]; };
    const double z = Scores(row, point)[0];
    const long double curvature = (slope(z + 1e-3) - slope(z - 1e-3)) / 2e-3 + 1e-12;
    const long double first = slope(z);
    const auto x = [&](size_t j) { return j == 0 ? 1 : row.x[j - 1]; };
    for (size_t i = 0; i < n; ++i) {
      const double share = row.weight / total;
      for (size_t j = 0; j < n; ++j) equations[i][j] += share * curvature * x(i) * x(j);
      equations[i][n] += share * first * x(i);
    }
  }
  for (size_t i = 1; i < n; ++i) {
    equations[i][i] = equations[i][i] * (1 + 1e-15L) + problem.l2();
    equations[i][n] += problem.l2() * point[i];
  }
  return Solve(equations);
}

}  // namespace

double LeastByGradients(const Table& table, const v1::Problem& problem) {
  const Space space(problem, table.features(), table.outputs);
  const bool kinks = HasKinks(problem.loss());
  Vector point = Iterates({}, space).last;
  double least = INFINITY;
  for (const double smoothing : kinks ? Vector{1e-1, 1e-2, 1e-3, 1e-4} : Vector{0}) {
    point = Descend(table, space, smoothing, point);
    least = std::min(least, Objective(table, problem, point));
  }
  return least;
}

double LeastByNewton(const Table& table, const v1::Problem& problem) {
  Vector point(table.features() + 1);
  double least = Objective(table, problem, point);
  for (double before = INFINITY; least < before * (1 - 1e-14);) {
    before = least;
    const Vector step = NewtonStep(table, problem, point);
    for (int halvings = 0; halvings < 60 && least == before; ++halvings) {
      Vector next = point;
      for (size_t i = 0; i < next.size(); ++i) next[i] -= std::ldexp(step[i], -halvings);
      if (const double value = Objective(table, problem, next); value < least) {
        least = value;
        point = next;
      }
    }
  }
  return least;
}

}  // namespace talweg::reference
