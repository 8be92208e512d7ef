#include "tests/reference/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace talweg::reference {
namespace {

bool HasWeights(const Table& table) {
  return std::ranges::any_of(table.rows, [](const Row& row) { return row.weight != 1; });
}

bool HasOffsets(const Table& table) {
  return std::ranges::any_of(table.rows, [](const Row& row) { return row.offset != 0; });
}

double DrawLabel(const v1::Loss& loss, Vector scores, Random& random) {
  if (loss.kind() == v1::Loss::POISSON) {
    return std::floor(2 * random.Uniform() * std::exp(std::min(scores[0], 3.0)) + 0.5);
  }
  for (double& score : scores) score += Normal(random);
  if (!HasClasses(loss)) return scores[0];
  if (scores.size() == 1) return scores[0] > 0 ? 1 : 0;
  return std::ranges::max_element(scores) - scores.begin();
}

}  // namespace

std::string Table::Csv() const {
  const bool weights = HasWeights(*this);
  const bool offsets = HasOffsets(*this);
  std::string text = fmt::format("y{}{}", weights ? ",c" : "", offsets ? ",o" : "");
  for (size_t j = 0; j < features(); ++j) text += fmt::format(",x{}", j);
  for (const Row& row : rows) {
    text += fmt::format("\n{}", row.label);
    if (weights) text += fmt::format(",{}", row.weight);
    if (offsets) text += fmt::format(",{}", row.offset);
    for (const double x : row.x) text += fmt::format(",{}", x);
  }
  return text + "\n";
}

std::string Table::Libsvm() const {
  std::string text;
  for (const Row& row : rows) {
    text += fmt::format("{}", row.label);
    for (size_t j = 0; j < row.x.size(); ++j) {
      if (row.x[j] != 0) text += fmt::format(" {}:{}", j, row.x[j]);
    }
    text += "\n";
  }
  return text;
}

double Normal(Random& random) {
  const double radius = std::sqrt(-2 * std::log(1 - random.Uniform()));
  return radius * std::cos(2 * std::numbers::pi * random.Uniform());
}

Vector Normals(size_t size, Random& random, double deviation) {
  Vector numbers(size);
  for (double& x : numbers) x = deviation * Normal(random);
  return numbers;
}

Table RandomTable(const v1::Loss& loss, const TableShape& shape, uint64_t seed) {
  Random random(seed);
  Table table{.outputs = HasClasses(loss) && shape.classes > 2 ? shape.classes : 1};
  const Vector truth = Normals((shape.features + 1) * table.outputs, random,
                               1 / std::sqrt(shape.density * shape.features));
  for (size_t i = 0; i < shape.rows; ++i) {
    Row& row = table.rows.emplace_back();
    row.x.resize(shape.features);
    for (size_t j = 0; j < shape.features; ++j) {
      if (random.Uniform() < shape.density || j % shape.rows == i) row.x[j] = Normal(random) + 0.3;
    }
    if (shape.weights) row.weight = 0.2 + 3 * random.Uniform();
    if (shape.offsets) row.offset = 0.5 * Normal(random);
    row.label =
        HasClasses(loss) && i < shape.classes ? i : DrawLabel(loss, Scores(row, truth), random);
  }
  return table;
}

v1::JobSpec JobFor(const Table& table, const v1::Problem& problem, const v1::Method& method) {
  v1::JobSpec spec;
  v1::DataFile& file = *spec.add_files();
  file.set_name("table.csv");
  file.set_content(table.Csv());
  spec.mutable_data()->set_label_column("y");
  if (HasWeights(table)) spec.mutable_data()->set_weight_column("c");
  if (HasOffsets(table)) spec.mutable_data()->set_offset_column("o");
  *spec.mutable_problem() = problem;
  *spec.mutable_method() = method;
  return spec;
}

Vector PointOf(const v1::Model& model, const Table& table) {
  Vector point(model.intercept().begin(), model.intercept().end());
  point.resize((table.features() + 1) * table.outputs);
  for (int f = 0; f < model.feature_keys_size(); ++f) {
    const size_t j = model.feature_names().empty() ? model.feature_keys(f)
                                                   : std::stoul(model.feature_names(f).substr(1));
    for (size_t k = 0; k < table.outputs; ++k) {
      point.at((j + 1) * table.outputs + k) = model.weights().at(f * table.outputs + k);
    }
  }
  return point;
}

Vector Scores(const Row& row, const Vector& point) {
  Vector scores(point.size() / (row.x.size() + 1));
  for (size_t k = 0; k < scores.size(); ++k) {
    long double sum = point[k];
    for (size_t j = 0; j < row.x.size(); ++j) {
      sum += static_cast<long double>(row.x[j]) * point[(j + 1) * scores.size() + k];
    }
    scores[k] = sum + row.offset;
  }
  return scores;
}

double TotalWeight(const Table& table) {
  double sum = 0;
  for (const Row& row : table.rows) sum += row.weight;
  return sum;
}

double Objective(const Table& table, const v1::Problem& problem, const Vector& point,
                 double smoothing) {
  long double sum = 0;
  for (const Row& row : table.rows) {
    sum += row.weight * LossValue(problem.loss(), row.label, Scores(row, point), smoothing);
  }
  sum /= TotalWeight(table);
  for (const double w : std::span(point).subspan(table.outputs)) {
    sum += problem.l2() / 2 * w * w + problem.l1() * std::abs(w);
  }
  return sum;
}

Vector BatchGradient(const Table& table, const v1::Loss& loss, const Vector& point,
                     const std::vector<size_t>& batch, double smoothing) {
  const double factor = table.rows.size() / TotalWeight(table) / batch.size();
  Vector gradient(point.size());
  for (const size_t i : batch) {
    const Row& row = table.rows[i];
    const Vector slopes = LossSlopes(loss, row.label, Scores(row, point), smoothing);
    for (size_t k = 0; k < slopes.size(); ++k) {
      const double slope = factor * row.weight * slopes[k];
      gradient[k] += slope;
      for (size_t j = 0; j < row.x.size(); ++j) {
        gradient[(j + 1) * slopes.size() + k] += slope * row.x[j];
      }
    }
  }
  return gradient;
}

Vector Gradient(const Table& table, const v1::Loss& loss, const Vector& point, double smoothing) {
  std::vector<size_t> all(table.rows.size());
  std::iota(all.begin(), all.end(), 0);
  return BatchGradient(table, loss, point, all, smoothing);
}

}  // namespace talweg::reference
