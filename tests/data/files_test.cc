#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "common/data/files/file_store.h"
#include "common/data/files/local_files.h"
#include "common/data/files/spooled_file.h"
#include "tests/data/read_rows.h"
#include "tests/support/process.h"
#include "tests/support/scratch_folder.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

absl::StatusOr<std::string> ContentOf(const File& file) {
  std::string content(file.size(), 0);
  if (absl::Status read = file.Read(0, content); !read.ok()) return read;
  return content;
}

absl::StatusOr<std::vector<NamedFile>> Open(const std::string& path) {
  return OpenInputs({&path, 1});
}

auto OpenDescriptors() { return std::distance(fs::directory_iterator("/proc/self/fd"), {}); }

TEST(LocalFilesTest, ReadsAFolderInOrderWithoutItsMarkers) {
  const ScratchFolder folder;
  for (const char* name : {"b", "a/2", "a/1", "_SUCCESS", ".b.crc", "_temporary/x"}) {
    folder.Write(name, name);
  }
  std::vector<std::string> contents;
  for (const NamedFile& input : Must(Open(folder.path()))) {
    contents.push_back(Must(ContentOf(*input.file)));
    EXPECT_EQ(input.name, folder.Path(contents.back()));
  }
  EXPECT_THAT(contents, ElementsAre("a/1", "a/2", "b"));
}

TEST(LocalFilesTest, ReadsAFolderOnceThoughLinksLeadToItAgain) {
  const ScratchFolder folder;
  const std::string rows = folder.Write("2026-10/rows", "1 1:1");
  fs::create_directory_symlink("2026-10", folder.Path("latest"));
  fs::create_directory_symlink("..", folder.Path("2026-10/up"));
  EXPECT_THAT(Must(Open(folder.path())), ElementsAre(testing::Field(&NamedFile::name, rows)));
}

TEST(LocalFilesTest, NamesWhatItCannotRead) {
  const ScratchFolder folder;
  EXPECT_THAT(Open(folder.Path("absent")), IsBadInput("absent: No such file"));
  EXPECT_THAT(Open(folder.path()), IsBadInput("no data files"));
}

TEST(LocalFilesTest, ExpandsAPatternUnlessAFileHasThatName) {
  const ScratchFolder folder;
  for (const char* name : {"b.csv", "a.csv", "c.txt", "[ab].csv"}) folder.Write(name, name);
  EXPECT_THAT(Must(Open(folder.Path("?.csv"))),
              ElementsAre(testing::Field(&NamedFile::name, folder.Path("a.csv")),
                          testing::Field(&NamedFile::name, folder.Path("b.csv"))));
  EXPECT_EQ(Must(Open(folder.Path("[ab].csv"))).size(), 1);
  EXPECT_THAT(Open(folder.Path("*.tsv")), IsBadInput("no file matches"));
}

class CompressionTest : public testing::TestWithParam<const char*> {
 protected:
  // By the format's own program.
  static std::string Pack(const std::string& text) {
    const ScratchFolder folder;
    const ProcessResult result = RunProcess({GetParam(), "-c", folder.Write("plain", text)}, {});
    EXPECT_EQ(result.exit_code, 0) << result.err;
    return result.out;
  }

  static std::string Numbers(int count) {
    std::string text;
    for (int i = 0; i < count; ++i) text += fmt::format("{}\n", i * 7919 % 100003);
    return text;
  }

  ScratchFolder folder;
};

INSTANTIATE_TEST_SUITE_P(, CompressionTest, testing::Values("gzip", "bzip2", "xz", "zstd"));

TEST_P(CompressionTest, UnpacksManyFilesAlsoEmptyAndJoinedOnes) {
  const std::string text = Numbers(200'000);
  folder.Write("0", Pack(text));
  folder.Write("1", Pack(""));
  folder.Write("2", Pack("a") + Pack("b"));
  folder.Write("3", "plain");
  std::vector<std::string> contents;
  for (const NamedFile& input : Must(Open(folder.path()))) {
    contents.push_back(Must(ContentOf(*input.file)));
  }
  EXPECT_TRUE(contents == std::vector<std::string>({text, "", "ab", "plain"}));
}

TEST_P(CompressionTest, NoticesEveryCutAndNeverReturnsDamagedText) {
  const std::string text = Numbers(60);
  const std::string packed = Pack(text);
  for (size_t at = 6; at < packed.size(); ++at) {
    EXPECT_THAT(Open(folder.Write("cut", packed.substr(0, at))), IsBadInput("cut-off")) << at;
    std::string damaged = packed;
    damaged[at] ^= 0x10;
    // Some bytes, such as a time stamp, do not matter.
    if (const auto inputs = Open(folder.Write("damaged", damaged)); inputs.ok()) {
      EXPECT_EQ(Must(ContentOf(*inputs->front().file)), text) << at;
    }
  }
}

TEST_P(CompressionTest, NoticesDamageAtTheStartOfAJoinedStream) {
  const std::string second = Pack("b");
  for (const std::string& first : {Pack("a"), Pack("")}) {
    EXPECT_THAT(Open(folder.Write("cut", first + second.substr(0, 2))), IsBadInput("cut-off"));
    EXPECT_THAT(Open(folder.Write("damaged", first + second.substr(1))), IsBadInput("damaged"));
  }
}

TEST(LocalFilesTest, ReadsAPipe) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  ASSERT_EQ(write(ends[1], "1 1:1\n", 6), 6);
  close(ends[1]);
  const std::vector<NamedFile> inputs = Must(Open(fmt::format("/dev/fd/{}", ends[0])));
  close(ends[0]);
  EXPECT_EQ(Must(ContentOf(*inputs.at(0).file)), "1 1:1\n");
}

TEST(LocalFilesTest, NoticesAFileThatChanges) {
  const ScratchFolder folder;
  for (const char* changed : {"a", "abcd", "xyz"}) {
    const std::string path = folder.Write("data", "abc");
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::seconds(1));
    const std::vector<NamedFile> inputs = Must(Open(path));
    folder.Write("data", changed);
    EXPECT_THAT(ContentOf(*inputs.at(0).file),
                IsError(absl::StatusCode::kFailedPrecondition, HasSubstr(path + " changed")));
  }
}

TEST(LocalFilesTest, HoldNoDescriptors) {
  const ScratchFolder folder;
  folder.Write("rows", "abc");
  const auto before = OpenDescriptors();
  const std::vector<NamedFile> inputs = Must(Open(folder.path()));
  EXPECT_EQ(Must(ContentOf(*inputs.at(0).file)), "abc");
  EXPECT_EQ(OpenDescriptors(), before);
}

TEST(SpooledFileTest, GivesBackWhatWasAppended) {
  const std::shared_ptr<SpooledFile> spooled = Must(SpooledFile::CreateTemporary());
  ASSERT_THAT(spooled->Append("ab"), IsOk());
  ASSERT_THAT(spooled->Append("c"), IsOk());
  EXPECT_EQ(Must(ContentOf(*spooled)), "abc");
}

TEST(FileStoreTest, ARemovedFileStaysReadableForThoseWhoHoldIt) {
  FileStore store;
  const std::string id = store.Add(MemoryFile("abc"));
  EXPECT_NE(store.Add(MemoryFile("abc")), id);
  EXPECT_FALSE(store.Open(id, 4).ok());
  const std::shared_ptr<const File> file = Must(store.Open(id, 3));
  store.Remove(id);
  EXPECT_THAT(store.Find(id), IsError(absl::StatusCode::kNotFound, HasSubstr(id)));
  EXPECT_EQ(Must(ContentOf(*file)), "abc");
}

}  // namespace
}  // namespace talweg
