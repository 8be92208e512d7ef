#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "common/base/random.h"
#include "talweg/v1/model.pb.h"

namespace talweg {

// One-hot categories whose values follow a power law. Keys say nothing about fields but for their
// remainder.
struct CategoryRows {
  static constexpr std::array<size_t, 8> kSizes = {3, 20, 60, 100, 150, 200, 300, 3000};

  static constexpr size_t kPriceKey = 1;

  struct Traits {
    int classes = 2;
    // Most of a row's values are the same, out of 1,000 in every field.
    bool tied = false;
    // One more column, of numbers up to this.
    double top_price = 0;
  };

  explicit CategoryRows(size_t count) : CategoryRows(count, Traits()) {}
  CategoryRows(size_t count, Traits traits) {
    const int classes = traits.classes;
    Random random(1);
    const auto draw = [&](size_t size) {
      return static_cast<size_t>(std::pow(size + 1, random.Uniform()));
    };
    for (size_t i = 0; i < count; ++i) {
      double score = 3 * random.Uniform();
      std::map<size_t, double>& row = entries.emplace_back();
      const size_t shared = traits.tied ? draw(1000) : 0;
      for (size_t field = 0; field < kSizes.size(); ++field) {
        const size_t value = !traits.tied              ? draw(kSizes[field])
                             : random.Uniform() < 0.85 ? shared
                                                       : draw(1000);
        row[value * kSizes.size() + field] = 1;
        score += Random(2, value * kSizes.size() + field).Uniform();
      }
      if (traits.top_price > 0) row[kPriceKey] = std::ceil(traits.top_price * random.Uniform());
      labels.push_back(std::clamp(static_cast<int>(score - 6 + classes / 2.0), 0, classes - 1));
    }
  }

  static size_t FieldOf(size_t key) { return key % kSizes.size(); }

  std::string Libsvm() const {
    std::string text;
    for (size_t i = 0; i < entries.size(); ++i) {
      text += std::to_string(labels[i]);
      for (const auto& [key, x] : entries[i]) text += fmt::format(" {}:{}", key, x);
      text += '\n';
    }
    return text;
  }

  struct Ridge {
    double value = 0;
    double gap = 0;  // |gradient|^2 / (2 l2)
  };
  // Of least squares without an intercept, and with l2 = 1 / rows.
  Ridge Judge(const v1::Model& model) const {
    const double l2 = 1.0 / entries.size();
    std::map<size_t, double> weights;
    std::map<size_t, double> gradient;
    Ridge ridge;
    for (int f = 0; f < model.feature_keys_size(); ++f) {
      const double w = weights[model.feature_keys(f)] = model.weights(f);
      gradient[model.feature_keys(f)] = l2 * w;
      ridge.value += l2 * w * w / 2;
    }
    for (size_t i = 0; i < entries.size(); ++i) {
      double error = -labels[i];
      for (const auto& [key, x] : entries[i]) error += weights.at(key) * x;
      for (const auto& [key, x] : entries[i]) gradient[key] += error * x / entries.size();
      ridge.value += error * error / (2 * entries.size());
    }
    for (const auto& [key, slope] : gradient) ridge.gap += slope * slope / (2 * l2);
    return ridge;
  }

  std::vector<std::map<size_t, double>> entries;
  std::vector<int> labels;
};

}  // namespace talweg
