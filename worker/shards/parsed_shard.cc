#include "worker/shards/parsed_shard.h"

namespace talweg {

bool LoadedShard::Satisfies(LabelRule rule) const {
  if (rule == parsed.label_rule) return true;
  // A stricter rule may be why rows were skipped.
  if (rule < parsed.label_rule) return summary.bad_rows().count() == 0;
  return summary.word_labels() == 0 && (rule == LabelRule::kNumber || !parsed.negative_labels);
}

}  // namespace talweg
