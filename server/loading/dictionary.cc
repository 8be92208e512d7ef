#include "server/loading/dictionary.h"

#include <algorithm>
#include <numeric>

#include "common/base/ascends.h"
#include "common/base/chunks.h"
#include "common/base/status.h"
#include "common/data/tables/feature_keys.h"
#include "common/link/spans.h"

namespace talweg {
namespace {

// Notes in `entries` what a dictionary says about their `keys`. `ends` are those of its spellings.
absl::Status Merge(const internal::Dictionary& dictionary, std::span<const uint64_t> ends,
                   std::span<const uint64_t> keys, std::span<DictionaryEntry> entries) {
  const std::span own = View(dictionary.keys());
  size_t f = 0;
  for (int i = static_cast<int>(std::ranges::lower_bound(own, keys.front()) - own.begin());
       i < dictionary.keys_size() && own[i] <= keys.back(); ++i) {
    while (keys[f] < own[i]) ++f;
    const std::string_view spelling(dictionary.spellings().data() + ends[i] - dictionary.lengths(i),
                                    dictionary.lengths(i));
    DictionaryEntry& entry = entries[f];
    if (entry.spelling.empty()) {
      entry.spelling = spelling;
      entry.term = dictionary.terms(i);
    } else if (entry.term != dictionary.terms(i) || entry.spelling != spelling) {
      return KeyCollision(spelling);
    }
    if (i < dictionary.weights_size()) entry.weight += dictionary.weights(i);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<DictionaryEntry>> MergeDictionaries(
    std::span<const internal::Dictionary> dictionaries, const internal::ShardSummary& all,
    size_t terms, ThreadPool& pool) {
  const std::span keys = View(all.keys());
  std::vector<DictionaryEntry> entries(keys.size());
  ForIndices(pool, 0, keys.size(), [&](size_t f) { entries[f].rows = View(all.counts())[f]; });
  std::vector<absl::Status> statuses(keys.size() / Chunk::kSize + 1);
  std::vector<uint64_t> ends;
  for (const internal::Dictionary& dictionary : dictionaries) {
    if (dictionary.keys().empty()) continue;
    ends.assign(dictionary.lengths().begin(), dictionary.lengths().end());
    std::inclusive_scan(ends.begin(), ends.end(), ends.begin());
    if (keys.empty() || !Ascends(dictionary.keys()) ||
        View(dictionary.keys()).back() > keys.back() ||
        std::ranges::max(dictionary.terms()) >= terms ||
        ends.back() > dictionary.spellings().size()) {
      return absl::InternalError("a worker sent a malformed dictionary");
    }
    ForChunks(pool, 0, keys.size(), [&](Chunk chunk) {
      statuses[chunk.begin / Chunk::kSize].Update(
          Merge(dictionary, ends, chunk.Of(keys), chunk.Of(entries)));
    });
  }
  for (const absl::Status& status : statuses) RETURN_IF_ERROR(status);
  return entries;
}

}  // namespace talweg
