// Columns join fields greedily, the frequent ones first, as in LightGBM's exclusive feature
// bundling (Ke and others, 2017).

#include <algorithm>
#include <array>
#include <numeric>

#include "common/link/field_sample.h"
#include "worker/shards/entries.h"
#include "worker/tasks/tiling.h"

namespace talweg {
namespace {

constexpr size_t kMostFields = 128;
// Hashing mixes fields up a little. So a column may meet its own field in this share of the rows
// in which a stranger would.
constexpr double kTolerance = 0.1;
// Rare columns avoid each other by chance, but do not cover this share of the rows.
constexpr double kLeastCover = 0.75;

// Some rows of a shard, column by column.
class Sample {
 public:
  Sample(const internal::FindFields& request, const TaskContext& context)
      : starts_(request.columns() + size_t{2}) {
    ForEachEntry(request, context, [&](size_t column) { ++starts_[column + 2]; });
    std::inclusive_scan(starts_.begin(), starts_.end(), starts_.begin());
    entries_.resize(starts_.back());
    ForEachEntry(request, context, [&](size_t column) { entries_[starts_[column + 1]++] = rows_; });
  }

  size_t rows() const { return rows_; }
  std::span<const uint32_t> RowsOf(size_t column) const {
    return std::span(entries_).first(starts_[column + 1]).subspan(starts_[column]);
  }

 private:
  // Counts the rows as it goes.
  template <class Visit>
  void ForEachEntry(const internal::FindFields& request, const TaskContext& context, Visit visit) {
    rows_ = 0;
    size_t spent = 0;
    const size_t width = request.columns();
    const auto visit_tile = [&](const Tile& tile, size_t /*first_row*/) {
      VisitEntries(*tile.block, [&](auto columns, auto values) {
        for (size_t i = tile.begin; i < tile.end; ++i, ++rows_) {
          const size_t start = tile.block->starts[i];
          const size_t size = tile.block->starts[i + 1] - start;
          spent += SampledEntries(size, 1);
          if (spent > request.entries()) return;
          for (size_t e = 0; e < size; ++e) {
            if ((columns + start)[e] < width && values[start + e] != 0) visit((columns + start)[e]);
          }
        }
      });
    };
    const Lane all{context, 0, 0, context.shard.blocks().size()};
    const size_t entries = SampledEntries(context.shard.entries(), context.shard.rows());
    all.ForEachTile(1 + entries / (request.entries() + size_t{1}), visit_tile);
  }

  std::vector<uint32_t> starts_;
  std::vector<uint32_t> entries_;
  uint32_t rows_ = 0;
};

class Fields {
 public:
  explicit Fields(size_t rows) : masks_(rows) {}

  // Puts the column with these rows into the fullest field that it fits, or else into a new one.
  // Returns that field's number, or 0 if there are too many.
  uint8_t Place(std::span<const uint32_t> rows) {
    const std::array meetings = CountMeetings(rows);
    const double tolerance = kTolerance * rows.size() / masks_.size();
    size_t best = count_;
    for (size_t f = 0; f < count_; ++f) {
      if (meetings[f] <= tolerance * covers_[f] && covers_[f] > covers_[best]) best = f;
    }
    if (best == kMostFields) return 0;
    count_ = std::max(count_, best + 1);
    covers_[best] += rows.size() - meetings[best];
    for (const uint32_t row : rows) masks_[row][best / 64] |= uint64_t{1} << best % 64;
    return best + 1;
  }

  bool IsReal(uint8_t number) const {
    return number > 0 && covers_[number - 1] >= kLeastCover * masks_.size();
  }

 private:
  // For each field, how many of the rows have a column of it.
  std::array<uint32_t, kMostFields> CountMeetings(std::span<const uint32_t> rows) const {
    // Each byte of a sum counts for one field.
    constexpr uint64_t kLowBits = 0x0101'0101'0101'0101;
    constexpr size_t kRun = 255;
    std::array<uint32_t, kMostFields> meetings{};
    for (size_t word = 0; 64 * word < count_; ++word) {
      for (size_t first = 0; first < rows.size(); first += kRun) {
        std::array<uint64_t, 8> sums{};
        for (const uint32_t row : rows.subspan(first, std::min(kRun, rows.size() - first))) {
          for (size_t bit = 0; bit < 8; ++bit) sums[bit] += masks_[row][word] >> bit & kLowBits;
        }
        for (size_t f = 0; f < 64; ++f) meetings[64 * word + f] += sums[f % 8] >> f / 8 * 8 & 255;
      }
    }
    return meetings;
  }

  std::vector<std::array<uint64_t, kMostFields / 64>> masks_;  // The fields that each row has.
  std::array<uint32_t, kMostFields + 1> covers_{};             // The rows that each field has.
  size_t count_ = 0;
};

}  // namespace

absl::StatusOr<internal::Sum> RunFindFields(const internal::FindFields& request,
                                            const TaskContext& context,
                                            internal::ShardOutput& output) {
  if (request.columns() > context.binding.shape.features) return MalformedTask();
  const Sample sample(request, context);
  if (context.stop.stop_requested()) return absl::CancelledError();
  Fields fields(sample.rows());
  std::vector<uint8_t> numbers(request.columns());
  for (size_t j = 0; j < numbers.size(); ++j) {
    if (!sample.RowsOf(j).empty()) numbers[j] = fields.Place(sample.RowsOf(j));
  }
  std::ranges::replace_if(numbers, [&](uint8_t number) { return !fields.IsReal(number); }, 0);
  output.mutable_fields()->assign(numbers.begin(), numbers.end());
  return internal::Sum();
}

}  // namespace talweg
