#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "tests/math/regularizers.h"
#include "tests/reference/table.h"

namespace talweg::reference {
namespace {

// Runs `test` many times for each set and penalty, with points inside, near and far from the set.
void ForEachSpace(const std::function<void(const Space&, const Vector& w, Random&)>& test) {
  for (const std::string& set : AllSets()) {
    for (const char* penalty : {"", "l1: 0.3", "l2: 0.7", "l1: 0.1 l2: 0.01"}) {
      for (int seed = 0; seed < 60 && !testing::Test::HasFailure(); ++seed) {
        SCOPED_TRACE(set + penalty + " seed " + std::to_string(seed));
        Random random(seed);
        const Space space(ProblemFrom(set + penalty), 3 + random.Below(12), seed % 2 == 0 ? 1 : 3);
        Vector w = Normals(space.lower.size(), random, std::pow(10, seed % 5 - 2));
        if (seed % 7 == 0) w[0] = w[1];
        if (seed % 11 == 0) w[2] = 0;
        test(space, w, random);
      }
    }
  }
}

Vector FeasiblePoint(const Space& space, Random& random) {
  return space.Prox(Normals(space.lower.size(), random), 0);
}

// x is optimal just when no direction into the set leads downhill.
void ExpectProx(const Space& space, const Vector& w, double step, const Vector& metric,
                const Vector& x, Random& random) {
  ASSERT_TRUE(space.Contains(x));
  const Vector expected = space.Prox(w, step, metric);
  for (int trial = 0; trial < 5; ++trial) {
    const Vector y = trial == 0 ? expected : FeasiblePoint(space, random);
    double slope = 0;
    double size = 0;
    for (size_t i = 0; i < x.size(); ++i) {
      const double l1 = step * space.problem.l1();
      slope += metric[i] * (x[i] - w[i]) * (y[i] - x[i]) + l1 * (std::abs(y[i]) - std::abs(x[i]));
      size +=
          (metric[i] * (std::abs(x[i]) + std::abs(w[i])) + l1) * (std::abs(y[i]) + std::abs(x[i]));
    }
    ASSERT_GE(slope, -1e-12 * size);
  }
  ASSERT_LT(Difference(x, expected), 1e-7);
  for (size_t i = 0; i < x.size(); ++i) ASSERT_EQ(x[i] == 0, expected[i] == 0) << i;
}

TEST(RegularizerTest, ProjectionsAndProximalMapsAreOptimal) {
  ForEachSpace([](const Space& space, const Vector& w, Random& random) {
    Vector x = w;
    RegularizerFor(space).Project(x);
    ExpectProx(space, w, 0, Vector(w.size(), 1), x, random);
    x = w;
    RegularizerFor(space).Prox(x, 0.5);
    ExpectProx(space, w, 0.5, Vector(w.size(), 1), x, random);
  });
}

TEST(RegularizerTest, ProximalMapsAreOptimalInBadlyScaledMetrics) {
  ForEachSpace([](const Space& space, const Vector& w, Random& random) {
    for (const double decades : {2, 14}) {
      Vector metric(w.size());
      for (double& m : metric) m = std::pow(10, decades * (random.Uniform() - 0.7));
      Vector x = w;
      RegularizerFor(space).Prox(x, 0.5, metric);
      ExpectProx(space, w, 0.5, metric, x, random);
    }
  });
}

TEST(RegularizerTest, FenchelGapIsZeroAtASubgradient) {
  ForEachSpace([](const Space& space, const Vector& v, Random& /*random*/) {
    const Regularizer regularizer = RegularizerFor(space);
    const Vector w = space.Prox(v, 1);
    Vector u(w.size());
    for (size_t i = 0; i < w.size(); ++i) u[i] = space.problem.l2() * w[i] + (v[i] - w[i]);
    EXPECT_NEAR(regularizer.Penalty(w), space.Penalty(w), 1e-13 * space.Penalty(w));
    EXPECT_NEAR(regularizer.FenchelGap(w, u, regularizer.FeasibleScale(u)), 0, 1e-9);
  });
}

// g*(u) is the greatest u.y - g(y), and proximal steps climb towards it.
TEST(RegularizerTest, FenchelGapIsFiniteAndNoPointExceedsIt) {
  ForEachSpace([](const Space& space, const Vector& u, Random& random) {
    const Regularizer regularizer = RegularizerFor(space);
    const Vector w = FeasiblePoint(space, random);
    const double s = regularizer.FeasibleScale(u);
    const double gap = regularizer.FenchelGap(w, u, s);
    ASSERT_TRUE(s >= 0 && s <= 1 && std::isfinite(gap)) << s << " " << gap;

    const double step = space.problem.l2() > 0 ? 1 / space.problem.l2() : 1e6;
    Vector y = u;
    for (double& x : y) x *= s * step;
    y = space.Prox(y, step);
    double reached = space.Penalty(w) - space.Penalty(y);
    for (size_t i = 0; i < w.size(); ++i) reached += s * u[i] * (y[i] - w[i]);
    EXPECT_GE(gap, reached - 1e-11 * (1 + gap));
    if (s == 1) {
      EXPECT_LE(gap, reached + 1e-5 * (1 + gap));
    }
  });
}

}  // namespace
}  // namespace talweg::reference
