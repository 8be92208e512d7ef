#include "common/data/tables/feature_keys.h"

#include <utility>

#include "common/base/status.h"
#include "common/base/text.h"

namespace talweg {

std::string PlainFeatureName(const v1::Encoding& encoding, uint64_t key) {
  const auto column = static_cast<int>(key % encoding.columns_size());
  return std::cmp_equal(column, key) ? encoding.columns(column).name()
                                     : SpelledFeatureName(encoding, column, kMissingSpelling);
}

std::string SpelledFeatureName(const v1::Encoding& encoding, uint32_t term,
                               std::string_view spelling) {
  const int cross = static_cast<int>(term) - encoding.columns_size();
  const uint32_t column = cross < 0 ? term : encoding.crosses(cross).first();
  std::string name = encoding.columns(static_cast<int>(column)).name();
  name += '=';
  name += spelling;
  return name;
}

bool IsCategoryTerm(const v1::Encoding& encoding, uint32_t term) {
  return std::cmp_less(term, encoding.columns_size()) &&
         encoding.columns(static_cast<int>(term)).type() == v1::Encoding::Column::CATEGORY;
}

absl::Status KeyCollision(std::string_view spelling) {
  return BadInput(
      "by a rare chance, the feature for {} has the same hash as another; moving its column to "
      "another place gives it a new one",
      Quoted(spelling));
}

}  // namespace talweg
