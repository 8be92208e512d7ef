#include "common/data/arrays/matrix_reader.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <type_traits>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "common/data/arrays/array_layout.h"

namespace talweg {
namespace {

constexpr uint64_t kMostEntries = uint64_t{1} << 30;

std::string_view Describe(double faulty) {
  if (std::isnan(faulty)) return "NaN";
  return std::isinf(faulty) ? "infinite" : "negative";
}

// The first entry of each key gets the sum, as in SciPy, and the others become 0.
void AddUpRepeats(std::span<const uint64_t> keys, double* values) {
  absl::flat_hash_map<uint64_t, size_t> firsts;
  for (size_t e = 0; e < keys.size(); ++e) {
    const size_t first = firsts.try_emplace(keys[e], e).first->second;
    if (first != e) values[first] += std::exchange(values[e], 0);
  }
}

// Rows that all have the same keys load fastest. So a few zeros stay, unless they would make a
// feature of a column that has nothing else.
bool MayKeepZeros(std::span<const double> values, size_t width) {
  constexpr size_t kSampleRows = 64;
  const std::span sample = values.first(std::min(values.size(), kSampleRows * width));
  if (4 * static_cast<size_t>(std::ranges::count(sample, 0.0)) > sample.size()) return false;
  std::vector<double> sums(width);
  for (size_t row = 0; row < values.size(); row += width) {
    for (size_t j = 0; j < width; ++j) sums[j] += std::abs(values[row + j]);
  }
  return std::ranges::all_of(sums, [](double sum) { return sum > 0 && std::isfinite(sum); });
}

}  // namespace

absl::Status MatrixReader::Parse(const internal::Piece& piece, ParsedRows& rows) {
  ASSIGN_OR_RETURN(const ArrayFile::RowRange range, LoadRecords(piece));
  const ArraysHeader& header = records().file().header;
  const auto read = [&]<class Value>(Value) -> absl::StatusOr<bool> {
    if (header.kind == ArraysKind::kTable) return records().file().Damaged("it has changed");
    if (header.kind == ArraysKind::kDense) return ReadDense<Value>(range, rows);
    return header.index_type == CellType::kInt32 ? ReadSparse<Value, uint32_t>(range, rows)
                                                 : ReadSparse<Value, uint64_t>(range, rows);
  };
  ASSIGN_OR_RETURN(const bool ordinary,
                   header.value_type == CellType::kFloat32 ? read(0.0F) : read(0.0));
  ASSIGN_OR_RETURN(const bool all_count, AddScalars(rows));
  return ordinary && all_count ? absl::OkStatus() : Sift(rows);
}

template <class Value>
absl::StatusOr<bool> MatrixReader::ReadValues(uint64_t first, size_t count, ParsedRows& rows) {
  const ArrayFile& file = records().file();
  if (count > kMostEntries) {
    return records().Blame(0, fmt::format("the rows from here have over {} values at a stretch, "
                                          "which is the limit",
                                          kMostEntries));
  }
  RETURN_IF_ERROR(file.Read(file.values_at + first * sizeof(Value), count * sizeof(Value), bytes_));
  rows.keys.resize(count);
  rows.values.resize(count);
  const char* const stored = bytes_.data();
  double* const values = rows.values.data();
  // The highest bit tells of a size below the least or above the greatest. Unlike comparisons of
  // doubles, this becomes vectors.
  using Bits = std::conditional_t<sizeof(Value) == 4, uint32_t, uint64_t>;
  constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);
  constexpr auto kGreatest = std::bit_cast<Bits>(std::numeric_limits<Value>::max());
  Bits odd = 0;
  for (size_t e = 0; e < count; ++e) {
    const auto bits = LoadUnaligned<Bits>(stored + e * sizeof(Value));
    values[e] = std::bit_cast<Value>(bits);
    odd |= ((bits & ~kSign) - 1) | (kGreatest - (bits & ~kSign));
  }
  return odd < kSign;
}

template <class Value>
absl::StatusOr<bool> MatrixReader::ReadDense(ArrayFile::RowRange range, ParsedRows& rows) {
  const ArraysHeader& header = records().file().header;
  const size_t width = header.width;
  ASSIGN_OR_RETURN(const bool ordinary,
                   ReadValues<Value>(range.begin * width, range.size() * width, rows));
  if (range.size() == 0) return true;
  std::iota(rows.keys.begin(), rows.keys.begin() + width, uint64_t{header.first_index});
  for (size_t filled = width; filled < rows.keys.size(); filled *= 2) {
    std::copy_n(rows.keys.begin(), std::min(filled, rows.keys.size() - filled),
                rows.keys.begin() + filled);
  }
  for (size_t row = 0; row < range.size(); ++row) rows.starts.push_back((row + 1) * width);
  return ordinary || MayKeepZeros(rows.values, width);
}

template <class Value, class Index>
absl::StatusOr<bool> MatrixReader::ReadSparse(ArrayFile::RowRange range, ParsedRows& rows) {
  const ArrayFile& file = records().file();
  std::vector<Index> starts;
  RETURN_IF_ERROR(
      file.Read(file.starts_at + range.begin * sizeof(Index), range.size() + 1, starts));
  if (!std::ranges::is_sorted(starts) || starts.back() > file.header.entries) {
    return file.Damaged("the starts of its rows are out of order or out of range");
  }
  const size_t count = starts.back() - starts.front();
  ASSIGN_OR_RETURN(bool ordinary, ReadValues<Value>(starts.front(), count, rows));
  RETURN_IF_ERROR(
      file.Read(file.indices_at + starts.front() * sizeof(Index), count * sizeof(Index), bytes_));
  const uint64_t first_index = file.header.first_index;
  for (size_t row = 0; row < range.size(); ++row) {
    const size_t begin = starts[row] - starts.front();
    const size_t size = starts[row + 1] - starts[row];
    const char* const stored = bytes_.data() + begin * sizeof(Index);
    const auto index = [&](size_t e) { return LoadUnaligned<Index>(stored + e * sizeof(Index)); };
    uint64_t* const keys = rows.keys.data() + begin;
    for (size_t e = 0; e < size; ++e) keys[e] = index(e) + first_index;
    Index descents = 0;
    for (size_t e = 1; e < size; ++e) descents |= index(e) <= index(e - 1) ? 1 : 0;
    for (size_t e = descents == 0 && size > 0 ? size - 1 : 0; e < size; ++e) {
      if (index(e) < file.header.width) continue;
      return records().Blame(
          row, fmt::format("there is no column {} in a matrix of {}",
                           static_cast<std::make_signed_t<Index>>(index(e)), file.header.width));
    }
    if (descents != 0 && RepeatedKey(keys, size)) {
      AddUpRepeats({keys, size}, rows.values.data() + begin);
      ordinary = false;
    }
    rows.starts.push_back(begin + size);
  }
  return ordinary;
}

std::optional<size_t> MatrixReader::FindColumn(std::string_view name) {
  const std::vector<ArrayFile::Column>& columns = records().file().columns;
  const auto found = std::ranges::find(columns, name, &ArrayFile::Column::name);
  return found == columns.end() ? std::nullopt : std::optional<size_t>(found - columns.begin());
}

absl::StatusOr<bool> MatrixReader::AddScalars(ParsedRows& rows) {
  const std::optional labels = needs_labels() ? FindColumn(kMatrixLabel) : std::nullopt;
  const std::optional weights = needs_labels() ? FindColumn(kMatrixWeight) : std::nullopt;
  const std::optional offsets = FindColumn(kMatrixOffset);
  if (needs_labels() && !labels) return BadInput("{} has no labels", records().file().name);
  if (!labels) rows.labels.resize(records().size());
  for (size_t row = 0; row < records().size(); ++row) {
    if (weights) {
      const double weight = records().Number(row, *weights);
      if (weight == 0) {
        rows.weightless.push_back(rows.size());
        continue;
      }
      if (!std::isfinite(weight) || weight < 0) {
        return records().Blame(row, fmt::format("the weight is {}", Describe(weight)));
      }
      rows.weights.push_back(weight);
    }
    if (offsets) {
      const double offset = records().Number(row, *offsets);
      if (!std::isfinite(offset)) {
        return records().Blame(row, fmt::format("the offset is {}", Describe(offset)));
      }
      rows.offsets.push_back(offset);
    }
    if (!labels) continue;
    if (const absl::Status fault = AddLabelOf(row, *labels, rows); !fault.ok()) {
      return records().Blame(row, MessageOf(fault));
    }
  }
  return rows.size() == records().size();
}

absl::Status MatrixReader::Sift(ParsedRows& rows) {
  const std::optional weights = needs_labels() ? FindColumn(kMatrixWeight) : std::nullopt;
  uint64_t* const keys = rows.keys.data();
  double* const values = rows.values.data();
  size_t kept_rows = 0;
  size_t kept = 0;
  for (size_t row = 0, begin = 0, end = 0; row < records().size(); ++row, begin = end) {
    end = rows.starts[row + 1];
    if (weights && records().Number(row, *weights) == 0) continue;
    for (size_t e = begin; e < end; ++e) {
      const double value = values[e];
      if (!std::isfinite(value)) [[unlikely]] {
        return records().Blame(
            row, fmt::format("the value in column {} is {}",
                             keys[e] - records().file().header.first_index, Describe(value)));
      }
      keys[kept] = keys[e];
      values[kept] = value;
      kept += value != 0 ? 1 : 0;
    }
    rows.starts[++kept_rows] = kept;
  }
  rows.starts.resize(kept_rows + 1);
  return absl::OkStatus();
}

}  // namespace talweg
