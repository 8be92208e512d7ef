#include <fmt/format.h>

#include <cmath>
#include <map>
#include <string>

#include "common/base/random.h"
#include "tests/cli/cli_test.h"

namespace talweg {
namespace {

using testing::AllOf;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;
using testing::Not;
using Weights = std::map<std::string, double>;

constexpr const char* kExact = "--loss squared --tol 1e-13 --l2 0.1 ";

class TablesTest : public CliTest {
 protected:
  // By name, with the intercept under "".
  Weights Fit(const std::string& table, const std::string& flags = "") const {
    const Json model = Train(table, kExact + std::string("--format csv --label y ") + flags);
    Weights weights = {{"", model["intercept"][0]}};
    for (size_t j = 0; j < model["features"].size(); ++j) {
      weights[model["features"][j]] = model["weights"][0][j];
    }
    return weights;
  }

  ProcessResult Attempt(const std::string& table, const std::string& flags = "") const {
    folder.Write("t.csv", table);
    return Shell("talweg train t.csv -o model --label y " + (kExact + flags));
  }

  double Prediction(const std::string& table) const {
    return std::stod(Predict(table).at(0).at(0));
  }
};

// The weights of `actual`, renamed, are those of `expected`.
void ExpectSame(const Weights& actual, const Weights& expected,
                const std::map<std::string, std::string>& renamed = {}) {
  ASSERT_EQ(actual.size(), expected.size()) << testing::PrintToString(actual);
  for (const auto& [name, weight] : actual) {
    const auto other = expected.find(renamed.contains(name) ? renamed.at(name) : name);
    ASSERT_NE(other, expected.end()) << name;
    EXPECT_NEAR(weight, other->second, 1e-5) << name;
  }
}

// A table whose row i is line(i).
template <class Line>
std::string Table(const std::string& header, int rows, Line line) {
  std::string text = header + "\n";
  for (int i = 0; i < rows; ++i) text += line(i) + "\n";
  return text;
}

TEST_F(TablesTest, CategoriesEqualColumnsOfZerosAndOnes) {
  ExpectSame(Fit("y,c,x\n1,oak,2\n3,elm,1\n4,,0\n2,oak,5\n6,NA,1\n"),
             Fit("y,c=oak,c=elm,c=?,x\n1,1,0,0,2\n3,0,1,0,1\n4,0,0,1,0\n2,1,0,0,5\n6,0,0,1,1\n"));
}

TEST_F(TablesTest, AnUnseenCategoryAddsNothingAndIsCounted) {
  const Weights weights = Fit("y,c\n1,oak\n3,elm\n");
  const auto predictions = Predict("c\nash\noak\n");
  ASSERT_EQ(predictions.size(), 2);
  EXPECT_DOUBLE_EQ(std::stod(predictions[0][0]), weights.at(""));
  EXPECT_DOUBLE_EQ(std::stod(predictions[1][0]), weights.at("") + weights.at("c=oak"));
  EXPECT_THAT(Shell("talweg predict model new").err,
              AllOf(HasSubstr("1 value"), HasSubstr("c=ash")));
}

TEST_F(TablesTest, QuotedCellsStayWholeInAnyNumberOfShards) {
  for (const char* shards : {"--shards 1", "--shards 7"}) {
    EXPECT_THAT(Fit("y,c\n1,\"a,b\"\n0,\"p\nq \"\"r\"\"\"\n", shards),
                testing::UnorderedElementsAre(Key(""), Key("c=a,b"), Key("c=p\nq \"r\"")));
  }
  EXPECT_THAT(Attempt("y,c\n1,\"a\n0,b\n"), FailsWith(2, HasSubstr("t.csv, line 2")));
}

TEST_F(TablesTest, AMissingNumberGetsTheWeightedMeanAndAnIndicator) {
  const Weights by_hand =
      Fit("y,x,x=?,z,w\n1,3,1,0,1\n0,0,0,1,1\n5,4,0,2,3\n2,3,1,5,2\n", "--weight w");
  const Weights weights = Fit("y,x,z,w\n1,,0,1\n0,0,1,1\n5,4,2,3\n2,NaN,5,2\n", "--weight w");
  ExpectSame(weights, by_hand);
  EXPECT_NEAR(Prediction("x,z\n?,\n"),
              weights.at("") + 3 * weights.at("x") + weights.at("x=?") + 17.0 / 7 * weights.at("z"),
              1e-12);
  EXPECT_THAT(Attempt("y,x,z\n1,,4\n0,0,4\n").err, HasSubstr("1 in 'x'"));
}

TEST_F(TablesTest, ARowOfEmptyCellsKeepsItsPlaceAmongPredictions) {
  ExpectSame(Fit("y,a,b\n1,1,2\n,,\n4,3,5\n,,\n"), Fit("y,a,b\n1,1,2\n4,3,5\n"));
  const auto expected = Predict("a,b\nNA,NA\n1,2\nNA,NA\n3,4\n");
  EXPECT_EQ(Predict("a,b\r\n,\r\n1,2\r\n\r\n\"\",\"\"\r\n3,4\r\n"), expected);
  EXPECT_THAT(Shell("talweg predict model new").err,
              AllOf(HasSubstr("rows of missing values: 2"), Not(HasSubstr("left out"))));

  Fit("y,a\n1,1\n4,3\n");
  EXPECT_EQ(Predict("a\n1\n\"\"\n3\n").size(), 3);
  Train("1,1,2\n4,3,5\n", kExact + std::string("--no-header --label 1"));
  EXPECT_EQ(Predict(",\n1,2\n").size(), 2);
}

TEST_F(TablesTest, RowsOfEmptyCellsAtTheEndGetANoticeAndNoPrediction) {
  Fit("y,a,b\n1,1,2\n4,3,5\n");
  const std::string table = "a,b,note\n1,2,\"p\n,,\n\"";
  const auto expected = Predict(table);
  ASSERT_EQ(expected.size(), 1);
  for (const int rows : {1, 100'000}) {
    EXPECT_EQ(Predict(Table(table, rows, [](int) { return std::string(",\"\","); })), expected);
    EXPECT_THAT(Shell("talweg predict model new").err, HasSubstr("empty cells at the end of new"));
  }
}

TEST_F(TablesTest, FaultyRowsAreErrorsUpToAnAllowance) {
  const std::string table = "y,x,z\n1,,4\n0,0,4\n,2,4\n1,3\n2,1,1\n";
  EXPECT_THAT(Attempt(table), FailsWith(2, HasSubstr("t.csv, line 4: the label '' is missing")));
  EXPECT_THAT(Attempt(table, "--max-bad-rows 1 --shards 3"), FailsWith(2, HasSubstr("line 4")));
  EXPECT_THAT(Attempt(table, "--max-bad-rows 2").err, HasSubstr("skipped 2 bad rows"));
  ExpectSame(Fit(table, "--max-bad-rows 2"), Fit("y,x,z\n1,,4\n0,0,4\n2,1,1\n"));

  folder.Write("new", "id,x,z\na,1,oops\nb,1,1\nc\n");
  EXPECT_THAT(Shell("talweg predict model new"), FailsWith(2, HasSubstr("line 2")));
  EXPECT_THAT(Lines(Output("talweg predict model new --max-bad-rows 2 --keep id")),
              ElementsAre("id,prediction", "a,NA", Not(HasSubstr("NA")), "c,NA"));
  EXPECT_EQ(Train("1 1:1\n0 1:x 2:1\n0 1:-1\n", "--max-bad-rows 1")["features"], Json({"1"}));
}

TEST_F(TablesTest, TypesFollowAllTheRowsAndNotTheFirst) {
  const auto with_words = [](int begin, int end) {
    return Table("y,x", 3000, [=](int i) {
      return fmt::format("{},{}{}", i % 7, i >= begin && i < end ? "w" : "", i % 2);
    });
  };
  EXPECT_THAT(Fit(with_words(1000, 3000)),
              ElementsAre(Key(""), Key("x=0"), Key("x=1"), Key("x=w0"), Key("x=w1")));
  EXPECT_THAT(Attempt(with_words(2500, 2501)),
              FailsWith(2, AllOf(HasSubstr("t.csv, line 2502: the value 'w0' in the column 'x'"),
                                 HasSubstr("--categorical"))));
  EXPECT_THAT(Attempt(with_words(0, 500)), FailsWith(2, HasSubstr("line 2: the value 'w0'")));
  EXPECT_EQ(Fit(with_words(0, 500), "--categorical x").size(), 5);
  for (const char* cell : {"inf", "5%", "$5"}) {
    EXPECT_THAT(Attempt(fmt::format("y,x\n1,{0}\n2,{0}\n", cell)), FailsWith(2, HasSubstr(cell)));
  }
}

TEST_F(TablesTest, PlaceholdersDoNotTurnNumbersIntoCategories) {
  for (const char* cell : {"-", ".", "\u2014", "###", "#DIV/0!", "#VALUE!", "#NAME?", "Err:502"}) {
    EXPECT_THAT(Attempt(fmt::format("y,x\n1,2.5\n2,{0}\n3,{0}\n", cell)),
                FailsWith(2, AllOf(HasSubstr(fmt::format("line 3: the value '{}'", cell)),
                                   HasSubstr("--categorical"))));
  }
  for (const bool dashes_first : {false, true}) {
    const std::string table = Table("y,x", 2000, [=](int i) {
      return fmt::format("{},{}", i % 7, (dashes_first ? i < 1500 : i >= 500) ? "-" : "4");
    });
    EXPECT_THAT(Attempt(table), FailsWith(2, HasSubstr(dashes_first ? "line 2:" : "line 502:")));
    EXPECT_THAT(Fit(table, "--categorical x"), ElementsAre(Key(""), Key("x=-"), Key("x=4")));
  }
  EXPECT_THAT(Fit("y,c\n1,-\n2,-\n3,oak\n"), ElementsAre(Key(""), Key("c=-"), Key("c=oak")));
}

TEST_F(TablesTest, AStrayWordAmongLabelsIsNoClass) {
  folder.Write("t.csv", "y,x\n0,1\n1,2\noops,3\n1,4\n");
  EXPECT_THAT(Shell("talweg train t.csv --label y -o model"), FailsWith(2, HasSubstr("line 4")));
  Output("talweg train t.csv --label y -o model --loss logistic");
}

TEST_F(TablesTest, LabelsThatDifferInLetterCaseNeedALoss) {
  folder.Write("t.csv", "y,x\nyes,1\nno,2\nYes,3\n");
  const std::string train = "talweg train t.csv --label y -o model";
  EXPECT_THAT(Shell(train),
              FailsWith(2, AllOf(HasSubstr("'Yes' and 'yes'"), HasSubstr("--loss logistic"))));
  EXPECT_THAT(Shell(train + " --loss logistic").err, HasSubstr("'Yes' and 'yes'"));
  EXPECT_EQ(JsonOutput("talweg show model")["classes"], Json({"Yes", "no", "yes"}));
}

TEST_F(TablesTest, AsksWhatAPointBetweenSemicolonsMeansInAnyRow) {
  const std::string top =
      Table("y;x", 1000, [](int i) { return fmt::format("{};{}", i % 3, i % 7); });
  EXPECT_THAT(Attempt(top + "2;1.200\n"),
              FailsWith(2, AllOf(HasSubstr("line 1002"), HasSubstr("--decimal"))));
  ExpectSame(Fit(top + "2;1.200\n", "--decimal comma"), Fit(top + "2;1200\n"));
  ExpectSame(Fit(top + "2;1.200\n", "--decimal point"), Fit(top + "2;1.2\n"));
}

TEST_F(TablesTest, TheDecimalMarkOfTrainingSettlesWhatANewFileLeavesOpen) {
  Fit("y\tx\n1\t1.200\n5\t2.400\n", "--decimal comma");
  EXPECT_EQ(Prediction("id\tx\na\t1.200\n"), Prediction("id\tx\na\t1200\n"));
  const double with_point = Prediction("id\tx\na\t1,2\n");
  EXPECT_EQ(Prediction("id\tx\na\t1.200\nb\t0.5\n"), with_point);
  EXPECT_THAT(Shell("talweg predict model new --decimal comma"), FailsWith(2, HasSubstr("'0.5'")));
  EXPECT_LT(JsonOutput("talweg eval model data").at("mae"), 0.01);
  EXPECT_GT(JsonOutput("talweg eval model data --decimal point").at("mae"), 1);
}

TEST_F(TablesTest, LeavesOutAColumnOfNamesAndWarnsOfIds) {
  const auto table = [](int rows) {
    return Table("y,name,row,x,blank", rows,
                 [](int i) { return fmt::format("{},n{},{},{},", i % 3, i, i + 1, i % 5); });
  };
  const std::string notices = Attempt(table(100)).err;
  EXPECT_THAT(notices, AllOf(HasSubstr("'name'. --text"), HasSubstr("'row'. If so, use --ignore"),
                             HasSubstr("no value: 'blank'")));
  ExpectSame(Fit(table(100), "--ignore name,blank"), Fit(table(100)));
  EXPECT_EQ(Predict("row,x\n1,2\n").size(), 1);
  EXPECT_EQ(Fit(table(99)).size(), 102);
  EXPECT_EQ(Fit(table(100), "--categorical name").size(), 103);
  EXPECT_THAT(Attempt(table(100), "--ignore row,x"), FailsWith(2, HasSubstr("no feature is left")));
}

TEST_F(TablesTest, Weight2IsARepeatedRowAndWeight0ADeletedOne) {
  ExpectSame(Fit("y,w,x,c\n1,2,4,oak\n,0,word,ash\n9,0,word,fir\n3,1,,elm\n2,1,1,elm\n5,1,2,yew\n",
                 "--weight w --min-count 2"),
             Fit("y,x,c\n1,4,oak\n1,4,oak\n3,,elm\n2,1,elm\n5,2,yew\n", "--min-count 2"));
  EXPECT_THAT(JsonOutput("talweg show model")["features"].get<std::vector<std::string>>(),
              testing::UnorderedElementsAre("x", "x=?", "c=oak", "c=elm"));
}

TEST_F(TablesTest, ExposureIsAnOffsetOfItsLogarithm) {
  Train("y,e,c\n1,0.5,a\n5,1.5,a\n2,4,b\n",
        "--label y --exposure e --loss poisson --l2 1e-9 --tol 1e-12");
  EXPECT_NEAR(Prediction("c,e\na,10\n"), 30, 1e-3);
  EXPECT_THAT(Attempt("y,e,x\n1,0,1\n", "--exposure e"), FailsWith(2, HasSubstr("not positive")));
}

TEST_F(TablesTest, TextGivesThePresenceOfWordsAndPairs) {
  ExpectSame(Fit("y,t\n1,\"Good, good—CAFé!\"\n0,not good\n3,\n", "--text t"),
             Fit("y,t=good,t=café,t=good good,t=good café,t=not,t=not good\n"
                 "1,1,1,1,1,0,0\n0,1,0,0,0,1,1\n3,0,0,0,0,0,0\n"));
}

TEST_F(TablesTest, CrossesFitWhatNoSumOfColumnsCan) {
  const std::string table = "y,a,b\n0,p,1\n1,p,2\n1,q,1\n0,q,2.0\n";
  const Weights weights = Fit(table, "--cross a,b");
  EXPECT_THAT(weights, ElementsAre(Key(""), Key("a=p"), Key("a=p&b=1"), Key("a=p&b=2"), Key("a=q"),
                                   Key("a=q&b=1"), Key("a=q&b=2"), Key("b")));
  // Each pair has a quarter of the rows, so its weight is 0.5 * 0.25 / (0.25 + l2).
  EXPECT_NEAR(Prediction("b,a\n2,p\n"), 0.5 + 0.125 / 0.35, 1e-6);
  EXPECT_EQ(Fit(table, "--categorical all --cross all").size(), 9);
  EXPECT_THAT(Attempt(table, "--cross all"), FailsWith(2, HasSubstr("two columns of categories")));
  EXPECT_THAT(Attempt(table, "--cross a,y"), FailsWith(2, HasSubstr("no feature")));
}

TEST_F(TablesTest, ReadsRawDumps) {
  Train("1|5\" disk|2\n3|\"odd|4\n",
        kExact + std::string("--no-header --quote none --separator '|' --label 1"));
  folder.Write("new", "\"odd|4\n");
  const std::string without_label = Output("talweg predict model new --separator '|'");
  EXPECT_EQ(Lines(Output("talweg predict model data --separator '|'")).at(2),
            Lines(without_label).at(1));
  EXPECT_GT(std::stod(Lines(without_label).at(1)), 2.5);
  EXPECT_THAT(Shell("echo 4 | talweg predict model -"), FailsWith(2, HasSubstr("has 1 columns")));
}

TEST_F(TablesTest, AnySplitIntoFilesAndShardsGivesTheSameModel) {
  Random random(1);
  const auto pick = [&](int count) { return static_cast<int>(random.Uniform() * count); };
  std::string whole = "y,x,c,t\n";
  std::string first = whole;
  std::string second = "Export\r\n\r\nT;C;x;y\r\n";
  for (int i = 0; i < 300; ++i) {
    const int y = pick(9);
    const int x = pick(6);
    const std::string c = fmt::format("\"k\n{}\"", pick(40));
    const std::string t = fmt::format("w{} w{}", pick(9), pick(9));
    const auto number = [&](char mark) { return x == 0 ? "" : fmt::format("{}{}5", x, mark); };
    const std::string row = fmt::format("{},{},{},{}\n", y, number('.'), c, t);
    whole += row;
    if (pick(2) == 0) {
      first += row;
    } else {
      second += fmt::format("{};{};{};{}\r\n", t, c, number(','), y);
    }
  }
  const std::string flags = "--text t --cross x,c --min-count 3 ";
  const Weights expected = Fit(whole, flags + "--shards 1");
  folder.Write("more.csv", second);
  Output("gzip more.csv");
  for (const int shards : {1, 3, 16}) {
    ExpectSame(Fit(first, fmt::format("'m*.gz' {} --workers 2 --shards {}", flags, shards)),
               expected);
  }
}

TEST_F(TablesTest, KeptCellsAndNamesStayText) {
  const ProcessResult trained = Attempt("y,c\x1B[2J\n1,oak\n3,\x1B[31m\n");
  EXPECT_THAT(trained.err + Output("talweg show model"), Not(HasSubstr("\x1B")));
  folder.Write("new", "ID,c\x1B[2J\n=1+1,oak\n\"a,\"\"b\",oak\n007,oak\n");
  EXPECT_THAT(Lines(Output("talweg predict model new --keep id")),
              ElementsAre("id,prediction", testing::StartsWith("'=1+1,"),
                          testing::StartsWith("\"a,\"\"b\","), testing::StartsWith("007,")));
}

TEST_F(TablesTest, BoundsTakeTheNamesOfValues) {
  folder.Write("bounds.csv", "feature,lower,upper\nc=elm,,0.25\n");
  EXPECT_THAT(Fit("y,c\n1,oak\n9,elm\n", "--bounds bounds.csv").at("c=elm"),
              DoubleNear(0.25, 1e-9));
}

TEST_F(TablesTest, RefusesValuesThatAreNotUtf8) {
  EXPECT_THAT(Attempt("y,c\n1,oak\n2,f\xF6hre\n"),
              FailsWith(2, AllOf(HasSubstr("line 3"), HasSubstr("UTF-8"))));
}

// Such as airports or postcodes. They differ in as few bits as their columns' numbers do.
TEST_F(TablesTest, ShortCodesInSeveralColumnsAreAllTheirOwnFeatures) {
  for (const char* spelling : {"{:02}", "{:03}", "{0}-{0}", "{0}-code-{0}"}) {
    const std::string table = Table("y,a,b,c,d", 100, [=](int i) {
      const std::string code = fmt::format(fmt::runtime(spelling), i);
      return fmt::format("{0},{1},{1},{1},{1}", i % 3, code);
    });
    EXPECT_EQ(Fit(table, "--categorical a,b,c,d").size(), 1 + 4 * 100) << spelling;
  }
}

// Filled with their means, such columns are all but constant.
TEST_F(TablesTest, ManyMostlyEmptyColumnsBesideACategoryGetTheirProof) {
  std::string header = "y,shop";
  for (int j = 0; j < 45; ++j) header += fmt::format(",test{}", j);
  Random random(1);
  folder.Write("t.csv", Table(header, 10'000, [&](int /*i*/) {
                 const auto shop = static_cast<int>(std::pow(3000, random.Uniform()));
                 std::string line = fmt::format("{},s{}", +(random.Below(5) < 1 + shop % 3U), shop);
                 for (int panel = 0; panel < 15; ++panel) {
                   const bool taken = random.Below(50) == 0;
                   for (int j = 0; j < 3; ++j)
                     line += taken ? fmt::format(",{}", 500 + random.Below(1000)) : ",";
                 }
                 return line;
               }));
  const Json status = JsonOutput("talweg train t.csv --label y -o model --json");
  EXPECT_EQ(status["stop_reason"], "tolerance");
  EXPECT_LT(status["rounds"], 100);
}

TEST_F(TablesTest, SaysThatAnOffsetHasNoEffectOnSoftmax) {
  folder.Write("t.csv", "y,x,o\na,1,2\nb,2,1\nc,3,5\na,2,4\n");
  const std::string train = "talweg train t.csv -o model --label y --offset o";
  EXPECT_THAT(Shell(train).err, HasSubstr("the offset has no effect"));
  EXPECT_THAT(Shell(train + " --loss hinge").err, Not(HasSubstr("offset")));
}

}  // namespace
}  // namespace talweg
