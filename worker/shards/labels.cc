#include "worker/shards/labels.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "common/link/binding.h"

namespace talweg {
namespace {

// A map from labels that looks words up once a block, not once a row.
class LabelTable {
 public:
  static constexpr double kAbsent = -1;

  size_t size() const { return numbers_.size() + words_.size(); }

  double& operator[](const LabelValue& label) {
    if (const auto* word = std::get_if<std::string>(&label)) {
      return words_.try_emplace(*word, kAbsent).first->second;
    }
    return Number(std::get<double>(label));
  }

  // Calls visit(row, the entry of its label), which starts as kAbsent, while there are few labels.
  template <class Visit>
  void ForEachRow(const DraftBlock& draft, Visit visit) {
    std::vector<double*> word_entries(draft.words.size());
    for (size_t i = 0; i < draft.block.rows() && size() <= kMaxClasses; ++i) {
      const int32_t word = draft.word_of_row.empty() ? ParsedRows::kNumber : draft.word_of_row[i];
      if (word == ParsedRows::kNumber) {
        visit(i, Number(draft.block.labels[i]));
        continue;
      }
      if (word_entries[word] == nullptr) word_entries[word] = &(*this)[draft.words[word]];
      visit(i, *word_entries[word]);
    }
  }

  std::map<LabelValue, double> Sorted() const {
    std::map<LabelValue, double> all(numbers_.begin(), numbers_.end());
    all.insert(words_.begin(), words_.end());
    return all;
  }

 private:
  // Adding 0 turns -0 into 0.
  double& Number(double label) { return numbers_.try_emplace(label + 0.0, kAbsent).first->second; }

  absl::flat_hash_map<double, double> numbers_;
  std::map<std::string, double> words_;
};

double WeightOf(const Block& block, size_t row) {
  return block.weights.empty() ? 1 : block.weights[row];
}

// Calls visit(c, y, o).
template <class Visit>
void ForEachRow(std::span<const DraftBlock> drafts, Visit visit) {
  for (const DraftBlock& draft : drafts) {
    const Block& block = draft.block;
    for (size_t i = 0; i < block.rows(); ++i) {
      const bool word = !draft.word_of_row.empty() && draft.word_of_row[i] != ParsedRows::kNumber;
      visit(WeightOf(block, i), word ? 0 : block.labels[i],
            block.offsets.empty() ? 0 : block.offsets[i]);
    }
  }
}

}  // namespace

void SummariseLabels(std::span<const DraftBlock> drafts, internal::ShardSummary& summary) {
  LabelTable weights;
  for (const DraftBlock& draft : drafts) {
    summary.set_word_labels(summary.word_labels() + draft.word_of_row.size() -
                            std::ranges::count(draft.word_of_row, ParsedRows::kNumber));
    weights.ForEachRow(draft, [&](size_t row, double& weight) {
      weight = std::max(weight, 0.0) + WeightOf(draft.block, row);
    });
  }
  for (const auto& [label, weight] : weights.Sorted()) {
    *summary.add_labels() = ToProto(label);
    summary.add_label_weights(weight);
  }

  summary.set_least_weight(std::numeric_limits<double>::infinity());
  double targets = 0;
  ForEachRow(drafts, [&](double c, double y, double o) {
    summary.set_weight(summary.weight() + c);
    summary.set_least_weight(std::min(summary.least_weight(), c));
    summary.set_greatest_weight(std::max(summary.greatest_weight(), c));
    summary.set_greatest_target(std::max(summary.greatest_target(), std::abs(y - o)));
    summary.set_greatest_offset(std::max(summary.greatest_offset(), std::abs(o)));
    summary.set_label_sum(summary.label_sum() + c * y);
    summary.set_exposure(summary.exposure() + (o == 0 ? c : c * std::exp(o)));
    if (y != std::floor(y)) summary.set_fractional_labels(true);
    targets += c * (y - o);
  });
  const double mean = drafts.empty() ? 0 : targets / summary.weight();
  double spread = 0;
  const double label_mean = drafts.empty() ? 0 : summary.label_sum() / summary.weight();
  double label_spread = 0;
  ForEachRow(drafts, [&](double c, double y, double o) {
    spread += c * std::pow(y - o - mean, 2);
    label_spread += c * std::pow(y - label_mean, 2);
  });
  summary.set_label_spread(label_spread);
  summary.set_target_mean(mean);
  summary.set_target_spread(spread);
}

absl::Status NumberClasses(const internal::Bind& bind, std::span<DraftBlock> drafts) {
  if (bind.classes().empty()) return absl::OkStatus();
  LabelTable positions;
  for (int k = 0; k < bind.classes_size(); ++k) positions[FromProto(bind.classes(k))] = k;
  for (DraftBlock& draft : drafts) {
    positions.ForEachRow(draft, [&](size_t row, double k) { draft.block.labels[row] = k; });
  }
  if (std::cmp_equal(positions.size(), bind.classes_size())) return absl::OkStatus();
  return absl::FailedPreconditionError("the labels have changed since the job started");
}

}  // namespace talweg
