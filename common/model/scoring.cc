#include "common/model/scoring.h"

#include <atomic>
#include <cmath>
#include <condition_variable>
#include <mutex>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/bad_rows.h"
#include "common/data/files/file_store.h"
#include "common/data/pieces.h"
#include "common/data/row_reader.h"
#include "common/data/tables/feature_keys.h"
#include "common/model/feature_index.h"
#include "common/model/label_rule.h"

namespace talweg {
namespace {

// Small enough for a piece and its rows to stay in the cache.
constexpr uint64_t kPieceBytes = 256 << 10;

// The cells of one kind that the user should hear of.
struct Oddities {
  template <class Name>
  void Add(Name name, uint64_t cells = 1) {
    if (count == 0) first = name();
    count += cells;
  }
  void Add(const Oddities& more) {
    Add([&] { return more.first; }, more.count);
  }

  uint64_t count = 0;
  std::string first;
};

// New words and new pairs are to be expected, and do not count.
void NoteUnseen(const v1::Encoding& encoding, const ParsedRows& rows, size_t entry,
                Oddities& unseen) {
  const uint64_t key = rows.keys[entry];
  if (encoding.columns().empty()) {
    unseen.Add([&] { return std::to_string(key); });
  } else if (IsHashed(key) && IsCategoryTerm(encoding, rows.origins[entry].term)) {
    const ParsedRows::Origin& origin = rows.origins[entry];
    unseen.Add(
        [&] { return Quoted(SpelledFeatureName(encoding, origin.term, rows.Spelling(origin))); });
  }
}

Oddities MissingNumbers(const v1::Encoding& encoding, const ParsedRows& rows) {
  const uint64_t columns = encoding.columns_size();
  Oddities missing;
  if (columns == 0) return missing;
  for (const uint64_t key : rows.keys) {
    if (key - columns >= columns) continue;
    missing.Add([&] { return Quoted(PlainFeatureName(encoding, key - columns)); });
  }
  return missing;
}

Oddities Score(const v1::Model& model, const FeatureIndex& index, const ParsedRows& rows,
               std::vector<uint32_t>& positions, std::vector<double>& scores) {
  const size_t outputs = model.intercept_size();
  const double* const weights = model.weights().data();
  Oddities unseen;
  index.FindAll(rows.keys, positions);
  // In a pass of its own, since a call in the loop below would keep the sums out of the registers.
  if (std::ranges::count(positions, FeatureIndex::kAbsent) > 0) {
    for (size_t entry = 0; entry < positions.size(); ++entry) {
      if (positions[entry] == FeatureIndex::kAbsent)
        NoteUnseen(model.encoding(), rows, entry, unseen);
    }
  }
  scores.resize(rows.size() * outputs);
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto for_each_known = [&](auto use) {
      for (size_t entry = rows.starts[i]; entry < rows.starts[i + 1]; ++entry) {
        const size_t j = positions[entry];
        if (j != FeatureIndex::kAbsent) use(j, rows.values[entry]);
      }
    };
    double* const row = &scores[i * outputs];
    if (outputs == 1) {
      double sum = 0;  // Stays in a register, unlike row[0].
      for_each_known([&](size_t j, double x) { sum += x * weights[j]; });
      row[0] = sum;
    } else {
      std::fill_n(row, outputs, 0.0);
      for_each_known([&](size_t j, double x) {
        for (size_t k = 0; k < outputs; ++k) row[k] += x * weights[j * outputs + k];
      });
    }
    const double offset = rows.offsets.empty() ? 0 : rows.offsets[i];
    for (size_t k = 0; k < outputs; ++k) row[k] += model.intercept(static_cast<int>(k)) + offset;
  }
  return unseen;
}

// How many rows of the piece come before rows[row], with those that the reader has left out.
size_t RowsBefore(const ParsedRows& rows, size_t row) {
  const auto is_before = [&](size_t place) { return place <= row; };
  return row + std::ranges::count_if(rows.gaps, is_before) +
         std::ranges::count_if(rows.weightless, is_before);
}

// Hands out the numbers 0, 1, 2 ... and lets their holders finish in that order.
class Turns {
 public:
  size_t Take() { return taken_++; }

  // Runs `finish` once all earlier turns have, unless one of them failed. Returns whether to go on.
  bool Finish(size_t turn, absl::FunctionRef<absl::Status()> finish) {
    std::unique_lock lock(mutex_);
    advanced_.wait(lock, [&] { return abandoned_ || finished_ == turn; });
    if (abandoned_) return false;
    if (status_.ok()) status_ = finish();
    ++finished_;
    advanced_.notify_all();
    return status_.ok();
  }

  // For a holder that will never finish, so that the later ones do not wait for it.
  void Abandon() {
    const std::scoped_lock lock(mutex_);
    abandoned_ = true;
    advanced_.notify_all();
  }

  const absl::Status& status() const { return status_; }

 private:
  std::atomic<size_t> taken_ = 0;
  std::mutex mutex_;
  std::condition_variable advanced_;
  size_t finished_ = 0;
  bool abandoned_ = false;
  absl::Status status_;
};

std::string NoticeOf(const Oddities& unseen) {
  if (unseen.count == 1) {
    return fmt::format("1 value adds nothing: the model has not seen its feature, {}",
                       unseen.first);
  }
  return fmt::format("{} values add nothing: the model has not seen their features, such as {}",
                     unseen.count, unseen.first);
}

}  // namespace

absl::StatusOr<ScoringSummary> ScoreFiles(const v1::Model& model, std::span<const NamedFile> files,
                                          Purpose purpose, ThreadPool& pool, PieceHandler handler,
                                          const ScoringFlags& flags) {
  const FeatureIndex index(std::span(model.feature_keys().data(), model.feature_keys().size()));
  return ScoreFiles(model, index, files, purpose, pool, handler, flags);
}

absl::StatusOr<ScoringSummary> ScoreFiles(const v1::Model& model, const FeatureIndex& index,
                                          std::span<const NamedFile> files, Purpose purpose,
                                          ThreadPool& pool, PieceHandler handler,
                                          const ScoringFlags& flags) {
  FileStore store;
  std::vector<internal::FileLayout> listed(files.size());
  for (size_t i = 0; i < files.size(); ++i) {
    listed[i].set_id(store.Add(files[i].file));
    listed[i].set_name(files[i].name);
    listed[i].set_size(files[i].file->size());
  }
  ASSIGN_OR_RETURN(const internal::DataLayout layout,
                   InspectFilesForModel(std::move(listed), model, purpose, store, flags));
  // With many classes, the scores of a piece outweigh its text.
  const size_t outputs = model.intercept_size();
  ASSIGN_OR_RETURN(const std::vector<internal::Piece> pieces,
                   CutIntoPieces(layout, 1 + kPieceBytes / (1 + outputs / 16), store, pool));

  const LabelRule rule = purpose == Purpose::kPredict ? LabelRule::kIgnored
                                                      : LabelRuleFor(model.problem().loss().kind());
  Turns turns;
  std::vector<uint64_t> rows_of_file(files.size());
  Oddities all_unseen;
  Oddities all_missing;
  uint64_t empty_rows = 0;
  internal::BadRows bad_rows;
  ScoringSummary summary{.notices = {layout.notices().begin(), layout.notices().end()}};
  pool.ParallelFor(std::min<size_t>(pool.threads(), pieces.size()), [&](size_t) {
    const auto reader = MakeRowReader(layout, store, rule);
    ParsedRows rows;
    std::vector<uint32_t> positions;
    std::vector<double> scores;
    const auto prepare = [&](const internal::Piece& piece) -> InOrder {
      if (absl::Status read = reader->Read(piece, rows); !read.ok()) return [=] { return read; };
      const Oddities unseen = Score(model, index, rows, positions, scores);
      const auto overflow =
          std::ranges::find_if(scores, [](double z) { return !std::isfinite(z); });
      if (overflow != scores.end()) {
        return [&, row = RowsBefore(rows, (overflow - scores.begin()) / outputs)] {
          const int first_row = layout.files(0).arrays() ? 0 : 1;
          return BadInput("{}: the values of row {} are so large that its score overflows",
                          files[piece.file()].name, rows_of_file[piece.file()] + row + first_row);
        };
      }
      return [&, unseen, missing = MissingNumbers(model.encoding(), rows),
              finish = handler(rows, scores)] {
        summary.rows += rows.size();
        rows_of_file[piece.file()] += RowsBefore(rows, rows.size());
        all_unseen.Add(unseen);
        all_missing.Add(missing);
        empty_rows += rows.empty_rows;
        AddBadRows(rows.bad_rows, bad_rows);
        return bad_rows.count() > layout.options().max_bad_rows()
                   ? ReportBadRows(bad_rows, layout, store, summary.notices)
                   : finish();
      };
    };
    try {
      for (size_t turn = turns.Take(); turn < pieces.size(); turn = turns.Take()) {
        if (!turns.Finish(turn, prepare(pieces[turn]))) break;
      }
    } catch (...) {
      turns.Abandon();
      throw;
    }
  });
  RETURN_IF_ERROR(turns.status());

  RETURN_IF_ERROR(ReportBadRows(bad_rows, layout, store, summary.notices));
  if (empty_rows > 0) {
    summary.notices.push_back(
        fmt::format("rows of empty cells count as rows of missing values: {}", empty_rows));
  }
  if (all_missing.count > 0) {
    summary.notices.push_back(
        fmt::format("missing numbers get their column's mean in training: {}, the first in {}",
                    all_missing.count, all_missing.first));
  }
  if (all_unseen.count > 0) summary.notices.push_back(NoticeOf(all_unseen));
  return summary;
}

void ScoreRows(const v1::Model& model, const FeatureIndex& index, const ParsedRows& rows,
               std::vector<double>& scores) {
  std::vector<uint32_t> positions;
  Score(model, index, rows, positions, scores);
}

}  // namespace talweg
