#include "common/data/bounds_file.h"

#include <string>
#include <vector>

#include "tests/data/read_rows.h"
#include "tests/support/scratch_folder.h"

namespace talweg {
namespace {

absl::StatusOr<std::vector<v1::FeatureBounds>> ReadBounds(const std::string& text) {
  const ScratchFolder folder;
  return ReadBoundsFile(folder.Write("bounds.csv", text));
}

TEST(BoundsFileTest, AnEmptyCellIsNoBound) {
  std::vector<std::string> read;
  for (const v1::FeatureBounds& bounds :
       Must(ReadBounds("Feature;upper;lower\r\nage;2;-1.5\r\n\r\n17;;0\r\n\"a;b\";0;-inf"))) {
    read.push_back(bounds.ShortDebugString());
  }
  EXPECT_THAT(read,
              testing::ElementsAre(R"(feature: "age" lower: -1.5 upper: 2)",
                                   R"(feature: "17" lower: 0)", R"(feature: "a;b" upper: 0)"));
}

TEST(BoundsFileTest, NamesWhatIsWrong) {
  const std::string top = "feature,lower,upper\na,0,1\n";
  EXPECT_THAT(ReadBounds("a,0,1\n"), IsBadInput("header feature,lower,upper"));
  EXPECT_THAT(ReadBounds(top + "b,2,1\n"), IsBadInput("bounds.csv, line 3", "above"));
  EXPECT_THAT(ReadBounds(top + "b,low,1\n"), IsBadInput("line 3", "'low' is not a number"));
  EXPECT_THAT(ReadBounds(top + "b,inf,\n"), IsBadInput("line 3", "'inf' is not finite"));
  EXPECT_THAT(ReadBounds(top + "b,0,5,1\n"), IsBadInput("line 3", "more cells"));
  EXPECT_THAT(ReadBounds(top + "a,0,2\n"), IsBadInput("line 3", "'a' already has bounds"));
}

}  // namespace
}  // namespace talweg
