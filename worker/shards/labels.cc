#include "worker/shards/labels.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <map>

#include "absl/container/node_hash_map.h"
#include "common/base/vectorised.h"
#include "common/link/binding.h"

namespace talweg {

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
  void ForEachRow(const Block& block, std::span<const std::string> words, Visit visit) {
    std::vector<double*> word_entries(words.size());
    for (size_t i = 0; i < block.rows() && size() <= kMaxClasses; ++i) {
      const int32_t word = block.word_of_row.empty() ? ParsedRows::kNumber : block.word_of_row[i];
      if (word == ParsedRows::kNumber) {
        visit(i, Number(block.labels[i]));
        continue;
      }
      if (word_entries[word] == nullptr) word_entries[word] = &(*this)[words[word]];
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
  double& Number(double label) {
    // The sign and the leading bits tell the labels of a few classes apart, without a hash.
    const auto bits = std::bit_cast<uint64_t>(label + 0.0);
    auto& [known, entry] = recent_[(bits >> 49 ^ bits >> 58) % recent_.size()];
    if (entry == nullptr || known != bits) {
      known = bits;
      entry = &numbers_.try_emplace(label + 0.0, kAbsent).first->second;
    }
    return *entry;
  }

  std::array<std::pair<uint64_t, double*>, 64> recent_{};
  absl::node_hash_map<double, double> numbers_;
  std::map<std::string, double> words_;
};

namespace {

// Folds add(totals, c, y, o) over the rows.
template <class Totals, class Add>
Totals TotalRows(std::span<const DraftBlock> drafts, Add add) {
  Totals totals{};
  for (const DraftBlock& draft : drafts) {
    const Block block = draft.kept.Open();
    totals = Vectorised([&] {
      Totals own = totals;  // So that it stays in registers.
      // A word's place in `labels` holds 0.
      for (size_t i = 0; i < block.rows(); ++i) {
        add(own, block.weight(i), block.labels[i], block.offsets.empty() ? 0 : block.offsets[i]);
      }
      return own;
    });
  }
  return totals;
}

struct FirstTotals {
  double weight = 0;
  double least_weight = std::numeric_limits<double>::infinity();
  double greatest_weight = 0;
  double greatest_target = 0;
  double greatest_offset = 0;
  double labels = 0;
  double targets = 0;
  double exposure = 0;
  bool fractional = false;
};

}  // namespace

void SummariseLabels(std::span<const DraftBlock> drafts, internal::ShardSummary& summary) {
  LabelTable weights;
  for (const DraftBlock& draft : drafts) {
    const Block block = draft.kept.Open();
    summary.set_word_labels(summary.word_labels() + block.word_of_row.size() -
                            std::ranges::count(block.word_of_row, ParsedRows::kNumber));
    weights.ForEachRow(block, draft.words, [&](size_t row, double& weight) {
      weight = std::max(weight, 0.0) + block.weight(row);
    });
  }
  for (const auto& [label, weight] : weights.Sorted()) {
    *summary.add_labels() = ToProto(label);
    summary.add_label_weights(weight);
  }

  const auto all =
      TotalRows<FirstTotals>(drafts, [](FirstTotals& to, double c, double y, double o) {
        to.weight += c;
        to.least_weight = std::min(to.least_weight, c);
        to.greatest_weight = std::max(to.greatest_weight, c);
        to.greatest_target = std::max(to.greatest_target, std::abs(y - o));
        to.greatest_offset = std::max(to.greatest_offset, std::abs(o));
        to.labels += c * y;
        to.targets += c * (y - o);
        to.exposure += o == 0 ? c : c * std::exp(o);
        to.fractional |= y != std::nearbyint(y);
      });
  summary.set_weight(all.weight);
  summary.set_least_weight(all.least_weight);
  summary.set_greatest_weight(all.greatest_weight);
  summary.set_greatest_target(all.greatest_target);
  summary.set_greatest_offset(all.greatest_offset);
  summary.set_label_sum(all.labels);
  summary.set_exposure(all.exposure);
  summary.set_fractional_labels(all.fractional);

  const double mean = drafts.empty() ? 0 : all.targets / all.weight;
  const double label_mean = drafts.empty() ? 0 : all.labels / all.weight;
  const auto [spread, label_spread] =
      TotalRows<std::pair<double, double>>(drafts, [=](auto& to, double c, double y, double o) {
        to.first += c * std::pow(y - o - mean, 2);
        to.second += c * std::pow(y - label_mean, 2);
      });
  summary.set_label_spread(label_spread);
  summary.set_target_mean(mean);
  summary.set_target_spread(spread);
}

ClassNumbers::ClassNumbers(const internal::Bind& bind)
    : positions_(std::make_unique<LabelTable>()) {
  for (int k = 0; k < bind.classes_size(); ++k) (*positions_)[FromProto(bind.classes(k))] = k;
}

ClassNumbers::~ClassNumbers() = default;

absl::Status ClassNumbers::Apply(std::span<const std::string> words, Block& block) {
  const size_t classes = positions_->size();
  if (classes > 0) {
    std::vector<double> numbers(block.rows());
    positions_->ForEachRow(block, words, [&](size_t row, double k) { numbers[row] = k; });
    block.labels = std::move(numbers);
  }
  block.word_of_row = {};
  if (positions_->size() == classes) return absl::OkStatus();
  return absl::FailedPreconditionError("the labels have changed since the job started");
}

}  // namespace talweg
