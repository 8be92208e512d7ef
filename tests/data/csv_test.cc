#include <fmt/core.h>

#include <array>
#include <random>
#include <string>
#include <vector>

#include "tests/data/read_rows.h"

namespace talweg {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Property;

Reading Columns(const std::string& label, const std::string& weight = "",
                const std::string& offset = "", const std::vector<std::string>& ignored = {}) {
  Reading reading;
  reading.options.set_label_column(label);
  reading.options.set_weight_column(weight);
  reading.options.set_offset_column(offset);
  for (const std::string& column : ignored) reading.options.add_ignored_columns(column);
  return reading;
}

absl::StatusOr<Rows> ReadTable(const std::string& text, const Reading& reading = Columns("y")) {
  return ReadRows({{"t.csv", text}}, reading);
}

// Neighbouring categories are read in one go, up to a cell that needs more care.
TEST(CsvTest, ARunOfCategoriesGivesWhatEachCellDoesAlone) {
  constexpr size_t kColumns = 150;
  const std::array<std::string, 6> values = {"oslo", "", "NA", "7.0", "a b", std::string(300, 'x')};
  const auto table = [&](double quoted_share, bool reversed) {
    std::mt19937 random(1);
    std::string text;
    for (size_t row = 0; row < 12; ++row) {
      text += row == 0 ? "y" : "1";
      for (size_t place = 0; place < kColumns; ++place) {
        const size_t c = reversed ? kColumns - 1 - place : place;
        const std::string cell =
            row == 0 ? fmt::format("c{}", c) : values[(row + c) % values.size()];
        const bool quoted = std::bernoulli_distribution(quoted_share)(random);
        text += quoted ? fmt::format(", \"{}\"", cell) : "," + cell;
      }
      text += '\n';
    }
    return text;
  };
  const TextFile first = {"a.csv", table(1, false)};
  const absl::StatusOr expected = ReadRows({first, {"b.csv", first.content}}, Columns("y"));
  ASSERT_THAT(expected, IsOk());
  ASSERT_EQ(expected->back().entries.size(), kColumns);
  for (const double quoted_share : {0.0, 0.05, 0.5}) {
    for (const bool reversed : {false, true}) {
      EXPECT_EQ(ReadRows({first, {"b.csv", table(quoted_share, reversed)}}, Columns("y")),
                expected);
    }
  }
  EXPECT_THAT(ReadTable("y,a,b,c\n1,u,v,w\n0,u,v\n"), IsBadInput("line 3", "4 columns", "has 3"));
  EXPECT_THAT(ReadTable("y,a,b,c\n1,u,v,w\n0,u,v,w,x\n"), IsBadInput("line 3", "has 5"));
}

TEST(CsvTest, ReadsATableHoweverItWasSaved) {
  const Rows expected = {{1.0, {{0, 2.5}, {1, -3}}}, {0.0, {{1, 4}}}};
  for (const char* text : {
           "y,a,b\n1,2.5,-3\n0,0,4\n",
           "y;a;b\r\n1;2.5;-3\r\n0;0;4",
           "y\ta\tb\r1\t2.5\t-3\r0\t0\t4\r",
           "\xEF\xBB\xBF\"y\",\"a\",\"b\"\n\"1\",\"2.5\",\"-3\"\n\"0\",\"0\",\"4\"\n",
           "\n,,\n y , a ,\tb\n\n 1 , \"2.5\" ,\t-3\n,,\n\"\",\"\",\"\"\n  \n0,0,4\xC2\xA0\n\n",
           "y,a,b,\n1,2.5,-3,\n0,0,4,,\n",
           "a,Y,b\n25e-1,+1.0,-3.\n0,-0,4\n",
           "y;price, net, all;b\n1;2.5;-3\n0;0;4\n",
           "y;a;b\n1;2,5;-3\n0;0,0;4\n",
           "y,a,b\n1,\"2,50\",\u22123\n0,0,4\n",
           "Sales\nAs of;1 May\n\ny;a;b\n1;2.5;-3\n0;0;4\n",
           "\"Sales, net\",,\n,,\ny,a,b\n1,2.5,-3\n0,0,4\n",
           "y,a,b\n1,2.5,-3\n\xEF\xBB\xBFy,a,b\n0,0,4\n",
           "y,a,b\n1,2.5,-3\n0,0,4\n\nTotal:,2.5,1\n,,\n",
           "Sales, net, 2020\ny,a,b\n1,2.5,-3\n0,0,4\n",
           "# Oslo, Bergen, Molde, Alta\ny,a,b\n1,2.5,-3\n0,0,4\n",
           "sep=;\ny;a;b\n1;2.5;-3\n0;0;4\n",
       }) {
    EXPECT_EQ(Must(ReadRows({{"export", text}}, Columns("y"))), expected) << text;
  }
}

TEST(CsvTest, DoesNotTakeARowOfDataForTheHeader) {
  for (const char* text : {"a,b\ny,1\nn,2\n", "a,b\ny,NA\nn,2\n", "a,b\ny,p\nn,q\n"}) {
    EXPECT_THAT(ReadTable(text), IsBadInput("no column 'y'")) << text;
  }
}

TEST(CsvTest, TakesColumnsByNameOrPlace) {
  internal::DataLayout layout;
  Reading reading = Columns("2", "W", "5", {"1"});
  reading.layout_out = &layout;
  EXPECT_EQ(Must(ReadTable("id,y,w,x,o\nk7,yes,2,3,-1\n", reading)),
            (Rows{{"yes", {{0, 3}}, 2, -1}}));
  EXPECT_THAT(layout.encoding().columns(), ElementsAre(Property(&v1::Encoding::Column::name, "x")));
  EXPECT_EQ(layout.options().label_column(), "y");
  EXPECT_EQ(layout.options().weight_column(), "w");
  EXPECT_EQ(layout.options().offset_column(), "o");
  EXPECT_THAT(layout.options().ignored_columns(), ElementsAre("id"));
}

TEST(CsvTest, LeavesOutRowNumbersWithANotice) {
  internal::DataLayout layout;
  Reading reading = Columns("y");
  reading.layout_out = &layout;
  EXPECT_EQ(Must(ReadTable(",y,x\n7,1,2\n", reading)), (Rows{{1.0, {{0, 2}}}}));
  EXPECT_THAT(layout.notices(), ElementsAre(HasSubstr("column 1 of t.csv")));
}

TEST(CsvTest, EachFileHasItsOwnHeader) {
  const std::vector<TextFile> files = {{"0.csv", ""},
                                       {"1.csv", "y,a,b\n1,2,3\n"},
                                       {"2.csv", "y,a,b"},
                                       {"3.csv",
                                        "\xEF\xBB\xBF"
                                        "B;note;y;a\n6;hi;4;5\n"}};
  EXPECT_EQ(Must(ReadRows(files, Columns("y", "", "", {"note"}))),
            (Rows{{1.0, {{0, 2}, {1, 3}}}, {4.0, {{0, 5}, {1, 6}}}}));
  EXPECT_THAT(ReadRows(files, Columns("y")), IsBadInput("3.csv has a column 'note'", "1.csv"));
  EXPECT_THAT(ReadRows({files[1], {"4.csv", "y,a\n1,2\n"}}, Columns("y")),
              IsBadInput("4.csv has no column 'b'"));
}

TEST(CsvTest, ExplainsWrongColumns) {
  const std::string text = "price,Size,SIZE\n1,2,3\n";
  EXPECT_THAT(ReadTable(text, {}), IsBadInput("--label", "'price', 'Size', 'SIZE'"));
  EXPECT_THAT(ReadTable(text, Columns("prize")), IsBadInput("did you mean 'price'?"));
  EXPECT_THAT(ReadTable(text, Columns("size")), IsBadInput("more than one", "'size'"));
  EXPECT_THAT(ReadTable(text, Columns("SIZE")), IsOk());
  EXPECT_THAT(ReadTable(text, Columns("4")), IsBadInput("from 1 to 3"));
  EXPECT_THAT(ReadTable(text, Columns("price", "1")), IsBadInput("'price' is given to two"));
  EXPECT_THAT(ReadTable(text, Columns("1", "2", "3")), IsBadInput("left as a feature"));
  EXPECT_THAT(ReadTable("Sales,,\n\nz,a,b\n1,y,3\n"), IsBadInput("columns are 'z', 'a', 'b'"));
  EXPECT_THAT(ReadTable("y|a\n1|2\n"), IsBadInput("--separator"));
  EXPECT_THAT(ReadTable("y,a,a\n1,2,3\n"), IsBadInput("more than one", "'a'"));
  EXPECT_THAT(ReadTable("y,gr\xF6\xDF\n1,2\n"), IsBadInput("UTF-8"));
}

TEST(CsvTest, NeverTakesARowOfDataForTheHeader) {
  for (const char* text : {"5.1,3.5,oak\n4,3,elm\n", "3,7,1\n4,3,0\n", "0,1,0\n1,0,1\n",
                           "39,clerk,no\n50,chef,yes\n", "a,b,no\nc,d,no\n"}) {
    EXPECT_THAT(ReadTable(text, Columns("3")), IsBadInput("--no-header")) << text;
  }
  EXPECT_THAT(ReadTable("2019,2020,y\n4,3,1\n"), IsOk());
  EXPECT_EQ(Must(ReadTable("0,1,2\n4,3,9\n", Columns("2"))), (Rows{{9.0, {{0, 4}, {1, 3}}}}));
}

TEST(CsvTest, NamesTheLineAndTheCellAtFault) {
  const std::vector<std::array<std::string, 2>> cases = {
      {",2,1", "the label '' is missing"},
      {"1,2,-1", "the weight '-1' is negative"},
      {"1,2,", "'' in the column 'w' is missing"},
      {"1,2,1e999", "'1e999' in the column 'w' is not finite"},
      {"1,2,\"1,250\"", "can be read in two ways; choose with --decimal"},
      {"1,2,$5", "without a unit"},
      {"1,2,x", "'x' in the column 'w'"},
      {"1,3", "3 columns, but the row '1,3' has 2"},
      {"1,2,3,4", "has 4"},
      {"\"a,2,1\nb,2,1", "never closed"},
      {"\"a,2,1\n\"b\",2,1", "not closed at the end of a cell"},
  };
  for (const auto& [row, complaint] : cases) {
    for (const uint64_t piece_bytes : {1, 1000}) {
      Reading reading = Columns("y", "w");
      reading.piece_bytes = piece_bytes;
      EXPECT_THAT(ReadTable("y,x,w\r\n\"p\nq\",1,1\r\n" + row + "\n", reading),
                  IsBadInput("t.csv, line 4: ", complaint));
    }
  }
}

TEST(CsvTest, ReadsThousandsOnlyWhereTheDecimalMarkIsKnown) {
  const Rows expected = {{1234.0, {{0, 0.5}}}, {-1234567.25, {{0, 2000}}}};
  for (const char* text : {"y;x\n1.234;0,5\n-1.234.567,25;2.000\n",
                           "y,x\n\"1,234\",0.5\n\"-1,234,567.25\",\"2,000\"\n",
                           "y;x\n1 234;,5\n-1\u202F234\u202F567,25;2\u00A0000\n"}) {
    EXPECT_EQ(Must(ReadTable(text)), expected) << text;
  }
  Reading reading = Columns("y");
  EXPECT_THAT(ReadTable("y;x\n1,234;1\n", reading), IsBadInput("line 2", "--decimal"));
  reading.options.set_decimal(v1::DataOptions::COMMA);
  EXPECT_EQ(Must(ReadTable("y;x\n1,234;1\n", reading)), (Rows{{1.234, {{0, 1}}}}));
  EXPECT_THAT(ReadTable("y;x\n1.5;1\n", reading), IsBadInput("another decimal mark"));
}

TEST(CsvTest, AsksWhetherAPointBetweenSemicolonsMarksThousands) {
  const std::string text = "y;x\n1;950\n2;1.200\n";
  EXPECT_THAT(ReadTable("y;x\n950;1\n1.200;2\n"), IsBadInput("line 3", "--decimal"));
  Reading reading = Columns("y");
  reading.options.set_decimal(v1::DataOptions::COMMA);
  EXPECT_EQ(Must(ReadTable(text, reading)), (Rows{{1.0, {{0, 950}}}, {2.0, {{0, 1200}}}}));
  for (const char* clear : {"y;x;z\n2;1.200;0.5\n", "y,x,z\n2,1.200,3\n", "y;x;z\n2;1.2;1.200\n"}) {
    EXPECT_EQ(Must(ReadTable(clear, Columns("y", "", "", {"z"}))), (Rows{{2.0, {{0, 1.2}}}}));
  }
  EXPECT_EQ(Must(ReadTable("y;x;z\n2;3;1.200\n", Columns("y", "", "", {"z"}))),
            (Rows{{2.0, {{0, 3}}}}));
}

TEST(CsvTest, KeepsALastRowThatOnlyResemblesTotals) {
  for (const char* text : {"y,brand\n1,Total\n2,Total\n", "y,a,b\n1,p,q\n2,Total,q\n",
                           "y,a,b\n1,p,2\n2,\"q\ntotal\",3\n"}) {
    EXPECT_EQ(Must(ReadTable(text)).size(), 2) << text;
  }
}

TEST(CsvTest, TellsTotalsFromABrandNamedTotal) {
  const auto labels = [](const std::string& text) {
    std::vector<double> found;
    for (const Row& row : Must(ReadTable(text))) found.push_back(std::get<double>(row.label));
    return found;
  };
  const std::string top = "brand,y,x\nShell,700,-2\nEsso,500,6.5\n";
  EXPECT_THAT(labels(top + "Total,600,3\n"), ElementsAre(700, 500, 600));
  EXPECT_THAT(labels("brand,y\nTotal,600\n"), ElementsAre(600));
  EXPECT_THAT(labels("brand,y,x\nShell,1,4\nEsso,0,7\nTotal,1,5\n"), ElementsAre(1, 0, 1));
  for (const char* totals : {"Total,1200,4.5", "Total,\"1,201\",", "Total,1200"}) {
    EXPECT_THAT(labels(top + totals), ElementsAre(700, 500)) << totals;
  }
  EXPECT_THAT(labels("brand,town,y\nShell,Oslo,7\nEsso,Alta,5\nTotal,,6\n"), ElementsAre(7, 5));
  for (const char* totals : {"Total,All,12", "Total,-,12"}) {
    EXPECT_THAT(labels(std::string("brand,town,y\nShell,Oslo,7\nEsso,Alta,5\n") + totals),
                ElementsAre(7, 5))
        << totals;
  }
  EXPECT_THAT(labels("season,y\nSummer,7\nWinter,5\nSum,12\n"), ElementsAre(7, 5));
  for (const char* unclear : {"Total,1200,2.25", "Total,900,8"}) {
    EXPECT_THAT(ReadTable(top + unclear), IsBadInput("t.csv, line 4", "'Total'", "move it"));
  }

  std::string many = "id,brand,y,x\n";
  for (int i = 0; i < 1000; ++i) many += fmt::format("{},b{},{},{}\n", i, i % 9, i % 2, i % 5);
  EXPECT_EQ(labels(many + "1000,Total,1,3\n").size(), 1001);
  EXPECT_EQ(labels(many + ",Total,500,2000\n").size(), 1000);
}

TEST(CsvTest, RefusesTooManyColumnsOrCrosses) {
  EXPECT_THAT(ReadTable("y" + std::string(1'000'000, ',') + "x\n"), IsBadInput("limit of 1000000"));
  std::string header = "y";
  for (int i = 0; i < 150; ++i) header += fmt::format(",c{}", i);
  Reading reading = Columns("y");
  reading.options.set_all_categorical(true);
  reading.options.set_cross_all(true);
  EXPECT_THAT(ReadTable(header, reading), IsBadInput("more than 10000 pairs"));
}

TEST(CsvTest, AnyCutGivesTheSameRows) {
  const std::vector<std::array<std::string, 2>> labels = {
      {"oak", "oak"},
      {"5\" disk", "5\" disk"},
      {"\"a,b;c\"", "a,b;c"},
      {" \"p\nq \"\"r\"\"\" ", "p\nq \"r\""},
      {"\"\"\"\r\n1,2\n,\"\"\"", "\"\r\n1,2\n,\""},
      {'"' + std::string(5000, '\n') + "z\"", std::string(5000, '\n') + "z"}};
  const std::array<const char*, 4> line_ends = {"\n", "\r\n", "\r", "\n\n"};
  for (int seed = 0; seed < 30; ++seed) {
    std::mt19937_64 random(seed);
    const char separator = ",;\t"[seed % 3];
    std::string text = fmt::format("y{0}x{0}note", separator);
    Rows expected;
    for (int i = 1; i <= 20; ++i) {
      const auto& [written, meant] = labels[random() % labels.size()];
      text += fmt::format("{1}{2}{0}{3}{0}{4}", separator, line_ends[random() % 4], written, i,
                          labels[random() % labels.size()][0]);
      expected.push_back({meant, {{0, i}}});
    }
    Reading reading = Columns("y", "", "", {"note"});
    for (const uint64_t piece_bytes : {1, 2, 3, 7, 20, 61, 3000, 1 << 20}) {
      reading.piece_bytes = piece_bytes;
      ASSERT_EQ(Must(ReadTable(text, reading)), expected) << seed << " " << piece_bytes;
    }
  }
}

class CsvForModelTest : public testing::Test {
 protected:
  CsvForModelTest() {
    *model_.mutable_data() = Columns("y", "w", "o").options;
    model_.mutable_data()->set_format(v1::DataOptions::CSV);
    for (const char* name : {"a", "note", "b"}) {
      model_.mutable_encoding()->add_columns()->set_name(name);
    }
    model_.mutable_encoding()->mutable_columns(1)->set_type(v1::Encoding::Column::LEFT_OUT);
  }

  absl::StatusOr<Rows> Read(const std::string& text, LabelRule labels) {
    return ReadRows({{"new", text}}, {.labels = labels, .model = &model_});
  }

 private:
  v1::Model model_;
};

TEST_F(CsvForModelTest, PredictingMatchesColumnsByName) {
  EXPECT_EQ(Must(Read("id,B,o,a,id\nk7,1,5,2,k8\n", LabelRule::kIgnored)),
            (Rows{{0.0, {{0, 2}, {2, 1}}, {}, 5}}));
  EXPECT_THAT(Read("y,w,a,b,o\n,,1,2,3\n", LabelRule::kIgnored), IsOk());
  EXPECT_THAT(Read("a,o\n1,2\n", LabelRule::kIgnored), IsBadInput("new has no column 'b'"));
  EXPECT_THAT(Read("a,b\n1,2\n", LabelRule::kIgnored), IsBadInput("no column 'o'"));
  EXPECT_THAT(Read("1 1:2\n", LabelRule::kIgnored), IsBadInput("trained on a table"));
}

TEST_F(CsvForModelTest, EvaluatingNeedsTheLabelAndUsesWeightsIfThereAreAny) {
  EXPECT_THAT(Read("a,b,o\n1,2,3\n", LabelRule::kAny), IsBadInput("no column 'y'"));
  EXPECT_EQ(Must(Read("a,b,o,y,w\n1,0,3,4,5\n", LabelRule::kAny)), (Rows{{4.0, {{0, 1}}, 5, 3}}));
  EXPECT_EQ(Must(Read("a,b,o,y\n1,0,3,4\n", LabelRule::kAny)), (Rows{{4.0, {{0, 1}}, {}, 3}}));
}

}  // namespace
}  // namespace talweg
