#include "common/model/kept_rows.h"

#include <cmath>
#include <numeric>

#include "common/base/status.h"

namespace talweg {
namespace {

ParsedRows Renumber(const ParsedRows& rows, const FeatureIndex& index) {
  ParsedRows kept{.starts = {0},
                  .labels = rows.labels,
                  .words = rows.words,
                  .word_of_row = rows.word_of_row,
                  .weights = rows.weights,
                  .offsets = rows.offsets};
  kept.keys.reserve(rows.keys.size());
  kept.values.reserve(rows.keys.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    for (size_t entry = rows.starts[i]; entry < rows.starts[i + 1]; ++entry) {
      const uint32_t position = index.Find(rows.keys[entry]);
      if (position == FeatureIndex::kAbsent) continue;
      kept.keys.push_back(position);
      kept.values.push_back(rows.values[entry]);
    }
    kept.starts.push_back(kept.keys.size());
  }
  return kept;
}

}  // namespace

absl::StatusOr<KeptRows> KeptRows::Read(const v1::Model& model, std::span<const NamedFile> files,
                                        ThreadPool& pool) {
  const FeatureIndex index(std::span(model.feature_keys().data(), model.feature_keys().size()));
  KeptRows kept;
  const auto keep = [&](const ParsedRows& rows, std::span<double> /*scores*/) -> InOrder {
    return [&, piece = Renumber(rows, index)]() mutable {
      kept.pieces_.push_back(std::move(piece));
      return absl::OkStatus();
    };
  };
  // These files belong to the model's own job, so its --decimal was said of them too.
  const ScoringFlags flags{.decimal = model.data().decimal()};
  ASSIGN_OR_RETURN(kept.summary_, ScoreFiles(model, files, Purpose::kEvaluate, pool, keep, flags));
  return kept;
}

absl::StatusOr<ScoringSummary> KeptRows::Score(const v1::Model& model, ThreadPool& pool,
                                               PieceHandler handler) const {
  constexpr size_t kPiecesAtOnce = 32;  // Bounds the memory of the scores.
  std::vector<uint64_t> positions(model.feature_keys_size());
  std::iota(positions.begin(), positions.end(), 0);
  const FeatureIndex index(positions);
  std::vector<std::vector<double>> scores(kPiecesAtOnce);
  for (size_t first = 0; first < pieces_.size(); first += kPiecesAtOnce) {
    std::vector<InOrder> endings(std::min(kPiecesAtOnce, pieces_.size() - first));
    pool.ParallelFor(endings.size(), [&](size_t i) {
      ScoreRows(model, index, pieces_[first + i], scores[i]);
      if (std::ranges::all_of(scores[i], [](double z) { return std::isfinite(z); })) {
        endings[i] = handler(pieces_[first + i], scores[i]);
      }
    });
    for (const InOrder& ending : endings) {
      if (!ending)
        return BadInput("the values of a row to evaluate are so large that its score overflows");
      RETURN_IF_ERROR(ending());
    }
  }
  return summary_;
}

}  // namespace talweg
