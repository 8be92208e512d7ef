#include <gmock/gmock.h>

#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include "common/data/arrays/array_views.h"
#include "tests/data/read_rows.h"

namespace talweg {
namespace {

using testing::ElementsAre;

template <class T>
StridedCells CellsOf(const std::vector<T>& list, CellType type) {
  return {reinterpret_cast<const char*>(list.data()), type, list.size(), sizeof(T)};
}

ColumnView Numbers(std::string name, const std::vector<double>& list) {
  return {std::move(name), CellsOf(list, CellType::kFloat64)};
}

// Read in parts that cut through cells and rows.
std::string BytesOf(const ArrayViews& views) {
  const auto file = GatheredFile::Make(views).value();
  std::string bytes(file->size(), '\0');
  for (size_t at = 0; at < bytes.size(); at += 29) {
    const std::span part = std::span(bytes).subspan(at, std::min<size_t>(29, bytes.size() - at));
    EXPECT_TRUE(file->Read(at, part).ok());
  }
  return bytes;
}

absl::StatusOr<Rows> Read(const std::string& bytes, const Reading& reading = {}) {
  return ReadRows({{"x", bytes}}, reading);
}

class ArraysTest : public testing::Test {
 public:
  ArrayViews Dense() const {
    return {
        .kind = ArraysKind::kDense,
        .rows = 3,
        .columns = {Numbers("label", labels)},
        .width = 2,
        .values = {reinterpret_cast<const char*>(cells.data()), CellType::kFloat32, 3, 8, 2, 4}};
  }
  ArrayViews Sparse() const {
    return {.kind = ArraysKind::kSparse,
            .rows = 3,
            .columns = {Numbers("label", labels)},
            .width = 9,
            .values = CellsOf(values, CellType::kFloat64),
            .starts = CellsOf(starts, CellType::kInt32),
            .indices = CellsOf(indices, CellType::kInt32)};
  }
  ArrayViews Table() const {
    return {.rows = 3,
            .columns = {Numbers("y", labels),
                        Numbers("size", sizes),
                        {"town", CellsOf(codes, CellType::kWord), word_starts, words}}};
  }

  std::vector<double> labels = {1, -1, 1};
  std::vector<float> cells = {0.5, 2, 0, 0, 3, 4};
  std::vector<int32_t> starts = {0, 2, 2, 5};
  std::vector<int32_t> indices = {0, 8, 4, 1, 4};
  std::vector<double> values = {0.5, 2, 1, 7, 2};
  std::vector<double> sizes = {1.5, NAN, 0};
  std::vector<int32_t> codes = {1, -1, 0};
  std::vector<int64_t> word_starts = {0, 4, 11};
  std::string words = "Oslo Bergen";
};

TEST_F(ArraysTest, ADenseMatrixHasTheRowsOfItsLibsvmTextInEitherOrder) {
  const Rows expected = Read("1 1:0.5 2:2\n-1\n1 1:3 2:4\n").value();
  EXPECT_EQ(Read(BytesOf(Dense())).value(), expected);
  cells = {0.5, 0, 3, 2, 0, 4};
  ArrayViews by_columns = Dense();
  by_columns.values.row_stride = 4;
  by_columns.values.column_stride = 12;
  EXPECT_EQ(Read(BytesOf(by_columns), {.piece_bytes = 1}).value(), expected);
}

TEST_F(ArraysTest, AFewZerosStayUnlessTheyAreAllOfAColumn) {
  cells = {1, 0, 2, 3, 4, 5};
  EXPECT_EQ(Read(BytesOf(Dense())).value(), Read("1 1:1 2:0\n-1 1:2 2:3\n1 1:4 2:5\n").value());
  cells = {1, 2, 0, 3, 4, 5};
  ArrayViews one_row = Dense();
  one_row.rows = one_row.values.rows = one_row.columns[0].cells.rows = 1;
  one_row.width = one_row.values.width = 6;
  EXPECT_EQ(Read(BytesOf(one_row)).value(), Read("1 1:1 2:2 4:3 5:4 6:5\n").value());
}

TEST_F(ArraysTest, ASparseMatrixAddsUpRepeatedEntriesAndMayStartAtZero) {
  ArrayViews views = Sparse();
  views.zero_based = true;
  for (const uint64_t piece_bytes : {1, 50, 1000}) {
    EXPECT_EQ(Read(BytesOf(views), {.piece_bytes = piece_bytes}).value(),
              Read("1 0:0.5 8:2\n-1\n1 1:7 4:3\n").value());
  }
}

TEST_F(ArraysTest, RowsWithoutWeightGoWithTheirFaults) {
  cells[0] = NAN;
  const std::vector<double> weights = {0, 2, 3};
  const std::vector<double> offsets = {NAN, 5, 6};
  ArrayViews views = Dense();
  views.columns.push_back(Numbers("weight", weights));
  views.columns.push_back(Numbers("offset", offsets));
  EXPECT_THAT(Read(BytesOf(views)).value(),
              ElementsAre(Row{-1.0, {}, 2, 5}, Row{1.0, {{1, 3}, {2, 4}}, 3, 6}));
}

TEST_F(ArraysTest, ATableHasTheRowsOfItsCsv) {
  Reading reading{.piece_bytes = 40};
  reading.options.set_label_column("y");
  v1::DataOptions::Cross& cross = *reading.options.add_crosses();
  cross.set_first("size");
  cross.set_second("town");
  EXPECT_EQ(Read(BytesOf(Table()), reading).value(),
            Read("y,size,town\n1,1.5, Bergen\n-1,,\n1,0,Oslo\n", reading).value());
}

TEST_F(ArraysTest, WordsLoseTheBlanksThatCellsOfACsvLose) {
  Reading reading;
  reading.options.set_label_column("y");
  const Rows expected = Read(BytesOf(Table()), reading).value();
  words = "Oslo\u00A0\u00A0 Bergen\t";
  word_starts = {0, 6, 16};
  EXPECT_EQ(Read(BytesOf(Table()), reading).value(), expected);
}

TEST_F(ArraysTest, FaultsHaveTheirRowAndColumn) {
  cells[5] = INFINITY;
  EXPECT_THAT(Read(BytesOf(Dense())), IsBadInput("x, row 2: the value in column 1 is infinite"));
  labels[1] = NAN;
  EXPECT_THAT(Read(BytesOf(Sparse())), IsBadInput("x, row 1: the label 'NaN' is missing"));
  indices[0] = -3;
  EXPECT_THAT(Read(BytesOf(Sparse())), IsBadInput("x, row 0: there is no column -3"));
  sizes[0] = INFINITY;
  Reading reading;
  reading.options.set_label_column("y");
  EXPECT_THAT(Read(BytesOf(Table()), reading), IsBadInput("x, row 0", "'size' is not finite"));
}

TEST_F(ArraysTest, DamageIsRefused) {
  std::string bytes = BytesOf(Sparse());
  for (size_t size = kArraysMagic.size(); size < bytes.size(); ++size) {
    EXPECT_THAT(Read(bytes.substr(0, size)), IsBadInput("cut off")) << size;
  }
  EXPECT_THAT(Read(bytes + '\0'), IsBadInput("longer than its header promises"));
  EXPECT_THAT(ReadRows({{"x", bytes}, {"text", std::string(99, '1')}}),
              IsBadInput("text does not"));
  bytes[offsetof(ArraysHeader, version)] = 2;
  EXPECT_THAT(Read(bytes), IsBadInput("needs a newer talweg"));
  starts[1] = 3;
  EXPECT_THAT(Read(BytesOf(Sparse())), IsBadInput("starts of its rows"));

  Reading reading;
  reading.options.set_label_column("y");
  words[0] = '\xFF';
  EXPECT_THAT(Read(BytesOf(Table()), reading), IsBadInput("'town' of x is not UTF-8"));
  codes[0] = 2;
  EXPECT_THAT(Read(BytesOf(Table()), reading), IsBadInput("a word that it does not have"));
}

TEST_F(ArraysTest, RevokedArraysAreNotRead) {
  const auto file = GatheredFile::Make(Dense()).value();
  file->Revoke();
  std::string bytes(file->size(), '\0');
  EXPECT_TRUE(absl::IsFailedPrecondition(file->Read(0, bytes)));
}

}  // namespace
}  // namespace talweg
