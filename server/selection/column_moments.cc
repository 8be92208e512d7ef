#include "server/selection/column_moments.h"

#include <cmath>

#include "common/base/status.h"
#include "server/methods/frame.h"

namespace talweg {

std::vector<double> ColumnMoments::Units() const {
  std::vector<double> units(variances.size());
  for (size_t j = 0; j < units.size(); ++j)
    units[j] = variances[j] > 0 ? std::sqrt(variances[j]) : 1;
  return units;
}

absl::StatusOr<ColumnMoments> MeasureColumns(const MethodContext& context) {
  const size_t features = context.binding.shape.features;
  ColumnMoments moments{std::vector<double>(features), std::vector<double>(features)};
  // The second pass is around the means of the first, for the columns whose digits cancelled.
  size_t imprecise = 0;
  for (int pass = 0; pass == 0 || (pass == 1 && imprecise > 0); ++pass) {
    ASSIGN_OR_RETURN(const Moments around,
                     Survey(context, std::span(moments.means).first(imprecise)));
    for (size_t j = 0; j < around.means.size(); ++j) {
      const double rest = around.means[j];
      const double mean = moments.means[j] += rest;
      const double variance = around.squares[j] - rest * rest;
      moments.variances[j] = variance > std::pow(1e-16 * mean, 2) ? variance : 0;
      if (variance < 1e-4 * mean * mean) imprecise = j + 1;
    }
  }
  return moments;
}

}  // namespace talweg
