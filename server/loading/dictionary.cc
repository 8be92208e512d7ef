#include "server/loading/dictionary.h"

#include <algorithm>

#include "common/data/feature_keys.h"
#include "common/link/spans.h"

namespace talweg {

absl::StatusOr<std::vector<DictionaryEntry>> MergeDictionaries(
    std::span<const internal::Dictionary> dictionaries, const internal::ShardSummary& all,
    size_t terms) {
  const auto malformed = [] { return absl::InternalError("a worker sent a malformed dictionary"); };
  const std::span keys = View(all.keys());
  std::vector<DictionaryEntry> entries(keys.size());
  for (size_t f = 0; f < keys.size(); ++f) entries[f].rows = View(all.counts())[f];
  for (const internal::Dictionary& dictionary : dictionaries) {
    const int size = dictionary.keys_size();
    std::string_view spellings = dictionary.spellings();
    size_t f = 0;
    for (int i = 0; i < size; ++i) {
      while (f < keys.size() && keys[f] < dictionary.keys(i)) ++f;
      if (f == keys.size() || dictionary.terms(i) >= terms) return malformed();
      const std::string_view spelling = spellings.substr(0, dictionary.lengths(i));
      spellings.remove_prefix(spelling.size());
      DictionaryEntry& entry = entries[f];
      if (entry.spelling.empty()) {
        entry.spelling = spelling;
        entry.term = dictionary.terms(i);
      } else if (entry.term != dictionary.terms(i) || entry.spelling != spelling) {
        return KeyCollision(spelling);
      }
      if (i < dictionary.weights_size()) entry.weight += dictionary.weights(i);
    }
  }
  return entries;
}

}  // namespace talweg
