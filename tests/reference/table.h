#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/random.h"
#include "talweg/v1/model.pb.h"
#include "tests/reference/definitions.h"

namespace talweg::reference {

struct Row {
  Vector x;
  double label = 0;
  double weight = 1;
  double offset = 0;
};

// Training data, held densely.
struct Table {
  std::vector<Row> rows;
  size_t outputs = 1;

  size_t features() const { return rows[0].x.size(); }
  // With the columns y, c (weights), o (offsets), x0, x1, ... Unused c and o are left out.
  std::string Csv() const;
  std::string Libsvm() const;
};

double Normal(Random& random);
Vector Normals(size_t size, Random& random, double deviation = 1);

struct TableShape {
  size_t rows = 60;
  size_t features = 5;
  // Ignored for regression.
  size_t classes = 2;
  // The share of cells that are not 0. Every feature and every class occurs.
  double density = 1;
  bool weights = false;
  bool offsets = false;
};

// Noisy labels that suit `loss`, from a random linear model.
Table RandomTable(const v1::Loss& loss, const TableShape& shape, uint64_t seed);

// A job that reads the table as CSV.
v1::JobSpec JobFor(const Table& table, const v1::Problem& problem, const v1::Method& method = {});

// The intercepts, then the weights of the table's features.
Vector PointOf(const v1::Model& model, const Table& table);

// F, and the gradient of its first term.
double Objective(const Table& table, const v1::Problem& problem, const Vector& point,
                 double smoothing = 0);
Vector Gradient(const Table& table, const v1::Loss& loss, const Vector& point,
                double smoothing = 0);
// Its unbiased estimate from rows that were drawn uniformly.
Vector BatchGradient(const Table& table, const v1::Loss& loss, const Vector& point,
                     const std::vector<size_t>& batch, double smoothing = 0);

Vector Scores(const Row& row, const Vector& point);
double TotalWeight(const Table& table);

}  // namespace talweg::reference
