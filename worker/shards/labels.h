#pragma once

#include <memory>
#include <span>

#include "worker/shards/parsed_shard.h"

namespace talweg {

// Fills in what a summary says of labels, weights and offsets.
void SummariseLabels(std::span<const DraftBlock> drafts, internal::ShardSummary& summary);

class LabelTable;

// Replaces each label by the position of its class, if the job has classes.
class ClassNumbers {
 public:
  explicit ClassNumbers(const internal::Bind& bind);
  ~ClassNumbers();

  // `words` are those of the block's draft.
  absl::Status Apply(std::span<const std::string> words, Block& block);

 private:
  std::unique_ptr<LabelTable> positions_;
};

}  // namespace talweg
