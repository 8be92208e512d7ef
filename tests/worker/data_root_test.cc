// What a worker lets a server learn of the files below its --data-root, and of those outside.

#include "worker/files/data_root.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <filesystem>
#include <thread>

#include "common/data/files/file_digest.h"
#include "common/data/files/local_files.h"
#include "tests/support/process.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/status_matchers.h"
#include "worker/files/listing.h"
#include "worker/files/own_files.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using absl::StatusCode;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

absl::StatusOr<std::string> TextOf(const File& file) {
  std::string text(file.size(), '\0');
  if (absl::Status read = file.Read(0, text); !read.ok()) return read;
  return text;
}

class DataRootTest : public testing::Test {
 protected:
  DataRootTest() {
    folder.Write("root/a/rows", "inside");
    folder.Write("outside/rows", "secret");
    own.emplace(Must(DataRoot::At(folder.Path("root"))));
  }

  void Link(const std::string& name, const std::string& target) const {
    fs::create_symlink(target, folder.Path("root/" + name));
  }
  absl::StatusOr<std::string> Read(const std::string& path) const {
    const auto file = StampedFile::Open(own->root(), path, {});
    return file.ok() ? TextOf(**file) : file.status();
  }
  absl::StatusOr<std::vector<std::string>> List(const std::string& path) const {
    return ListFiles(own->root(), path, {});
  }
  absl::StatusOr<std::shared_ptr<const File>> OpenAs(const std::string& path,
                                                     const std::string& content) {
    return own->Open({Must(DigestOf(*MemoryFile(content))), path}, {});
  }

  const ScratchFolder folder;
  std::optional<OwnFiles> own;
  ThreadPool pool{2};
};

TEST_F(DataRootTest, RefusesPathsThatSpellTheirWayOut) {
  for (const std::string& path : {"../outside/rows"s, "a/../../outside/rows"s, "a/../a/rows"s,
                                  folder.Path("outside/rows"), "a/rows\0x"s, ""s}) {
    EXPECT_THAT(Read(path), IsError(StatusCode::kInvalidArgument, HasSubstr("the path"))) << path;
    EXPECT_THAT(List(path), IsError(StatusCode::kInvalidArgument, HasSubstr("the path"))) << path;
  }
  EXPECT_EQ(Must(Read("./a//rows")), "inside");
}

TEST_F(DataRootTest, FollowsLinksThatStayInside) {
  Link("relative", "a/rows");
  Link("absolute", folder.Path("root/a/rows"));
  Link("a/up", "../relative");
  Link("folder", "a/");
  for (const char* path : {"relative", "absolute", "a/up", "folder/rows", "folder/up"}) {
    EXPECT_EQ(Must(Read(path)), "inside") << path;
  }
}

TEST_F(DataRootTest, SaysTheSameOfALinkOutWhetherOrNotItsTargetExists) {
  folder.Write("root-2/rows", "secret");
  for (const std::string& target :
       {"../outside/rows"s, "../outside/none"s, "../none/rows"s, "a/../../outside/rows"s,
        "../outside/../root/a/rows"s, folder.Path("outside/rows"), folder.Path("outside/none"),
        folder.Path("root/../outside/rows"), folder.Path("root-2/rows"), folder.Path("outside")}) {
    Link("link", target);
    const absl::Status refusal =
        absl::InvalidArgumentError("link leads out of --data-root through a link");
    EXPECT_EQ(Read("link").status(), refusal) << target;
    EXPECT_EQ(List(".").status(), refusal) << target;
    EXPECT_EQ(List("l*/r*").status(), refusal) << target;
    EXPECT_THAT(Read("link/rows"), IsError(StatusCode::kInvalidArgument, HasSubstr("leads out")));
    fs::remove(folder.Path("root/link"));
  }
}

TEST_F(DataRootTest, AFolderThatIsSwappedForALinkNeverLeadsOut) {
  Link("b", "../outside");
  const std::jthread swapper([&](const std::stop_token& stop) {
    const std::string a = folder.Path("root/a");
    const std::string b = folder.Path("root/b");
    while (!stop.stop_requested()) {
      renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE);
    }
  });
  for (int read = 0, refused = 0; read < 1000 || refused < 1000;) {
    const absl::StatusOr<std::string> text = Read("a/rows");
    ASSERT_EQ(text.value_or("inside"), "inside");
    ++(text.ok() ? read : refused);
  }
}

TEST_F(DataRootTest, RefusesPipesAndEndlessLinks) {
  ASSERT_EQ(mkfifo(folder.Path("root/pipe").c_str(), 0600), 0);
  Link("loop", "loop");
  EXPECT_THAT(Read("pipe"), IsError(StatusCode::kInvalidArgument, HasSubstr("regular file")));
  EXPECT_THAT(Read("loop"), IsError(StatusCode::kInvalidArgument, HasSubstr("too many links")));
}

TEST_F(DataRootTest, ListsFoldersAndPatternsAsForLocalFiles) {
  for (const char* name : {"d/b.svm", "d/a/z.svm", "d/a.svm", "d/_SUCCESS", "d/.crc", "x[1]"}) {
    folder.Write("root/"s + name, "1");
  }
  for (const std::string path : {"d", "d/*.svm", "*/a", "?/*", "x[1]", "d/[ab].svm"}) {
    std::vector<std::string> local;
    for (const NamedFile& file : Must(OpenInputs(std::vector{folder.Path("root/" + path)}))) {
      local.push_back(fs::path(file.name).lexically_relative(folder.Path("root")));
    }
    EXPECT_EQ(Must(List(path)), local) << path;
  }
  EXPECT_THAT(Must(List("none")), IsEmpty());
  EXPECT_THAT(Must(List("d/*.csv")), IsEmpty());
  Link("a/again", ".");
  EXPECT_THAT(Must(List("a")), ElementsAre("a/rows"));
}

TEST_F(DataRootTest, NoticesAChangeThatKeepsTheSizeAndTheTime) {
  const auto file = Must(OpenAs("a/rows", "inside"));
  const fs::file_time_type time = fs::last_write_time(folder.Path("root/a/rows"));
  folder.Write("root/a/rows", "INSIDE");
  fs::last_write_time(folder.Path("root/a/rows"), time);
  const auto changed = IsError(StatusCode::kFailedPrecondition, HasSubstr("a/rows has changed"));
  EXPECT_THAT(TextOf(*file), changed);
  EXPECT_THAT(OpenAs("a/rows", "inside"), changed);
  EXPECT_EQ(Must(TextOf(*Must(OpenAs("a/rows", "INSIDE")))), "INSIDE");
  fs::remove(folder.Path("root/a/rows"));
  EXPECT_THAT(OpenAs("a/rows", "INSIDE"), changed);
}

TEST_F(DataRootTest, ReadsAnUnchangedFileOnlyOnce) {
  std::stop_source no_reads;
  no_reads.request_stop();
  const auto unreadable = Must(StampedFile::Open(own->root(), "a/rows", no_reads.get_token()));
  EXPECT_THAT(own->Examine(unreadable, {}, pool), IsError(StatusCode::kCancelled, testing::_));
  EXPECT_THAT(OpenAs("a/rows", "inside"), IsOk());
  EXPECT_THAT(own->Examine(unreadable, {}, pool), IsOk());
}

TEST_F(DataRootTest, WorkersWithTheVerySameFileEachReadAShareOfIt) {
  std::string text(2 * FileSections::kBytes + 5, 'x');
  const auto write = [&](const std::string& path) {
    // One write in a thousand ends on a whole microsecond, which looks like a coarse clock.
    for (int attempt = 0; attempt < 3; ++attempt) {
      folder.Write("root/" + path, text);
      const auto file = Must(StampedFile::Open(own->root(), path, {}));
      if (!file->SharedName().empty()) return file;
      file->AwaitNextTick();
    }
    return std::shared_ptr<const StampedFile>();
  };
  const auto file = write("large");
  if (file == nullptr) GTEST_SKIP() << "the file system's times are too coarse";
  const auto new_worker = [&] { return OwnFiles(Must(DataRoot::At(folder.Path("root")))); };
  OwnFiles other = new_worker();
  internal::Question::Share share;
  share.set_turns(2);
  const NamedSections known = Must(other.ExamineShare(file, share, pool));
  share.set_turn(1);
  EXPECT_EQ(known.size(), 2);
  EXPECT_EQ(Must(own->ExamineShare(file, share, pool)).size(), 1);

  std::stop_source no_reads;
  no_reads.request_stop();
  const auto unreadable = Must(StampedFile::Open(own->root(), "large", no_reads.get_token()));
  EXPECT_THAT(own->Examine(unreadable, {}, pool), IsError(StatusCode::kCancelled, testing::_));
  const FileContent content = Must(own->Examine(unreadable, known, pool));
  EXPECT_EQ(content.size, text.size());
  EXPECT_EQ(content.digest, Must(new_worker().Examine(file, {}, pool)).digest);

  EXPECT_EQ(Must(own->Examine(write("copy"), known, pool)).digest, content.digest);
  folder.Write("root/packed", RunProcess({"gzip", "-1"}, {.input = text}).out);
  const auto packed = Must(StampedFile::Open(own->root(), "packed", {}));
  EXPECT_EQ(Must(own->Examine(packed, known, pool)).digest, content.digest);
  text.back() = 'y';
  EXPECT_NE(Must(own->Examine(write("large"), known, pool)).digest, content.digest);
}

TEST_F(DataRootTest, UnpacksAFileAgainOnceItsCopyIsDropped) {
  const std::string packed = RunProcess({"gzip"}, {.input = "1 1:2\n"}).out;
  folder.Write("root/rows.gz", packed);
  folder.Write("root/cut.gz", packed.substr(0, packed.size() - 3));
  for (int time = 0; time < 2; ++time) {
    EXPECT_EQ(Must(TextOf(*Must(OpenAs("rows.gz", "1 1:2\n")))), "1 1:2\n");
    own->DropUnpackedCopies();
  }
  EXPECT_THAT(OpenAs("cut.gz", ""), IsError(StatusCode::kInvalidArgument, HasSubstr("damaged")));
}

TEST_F(DataRootTest, NeverOpensCredentials) {
  for (const std::string text :
       {"talweg-credentials: 1\ntoken: abc\n", "\n-----BEGIN KEY-----\n"}) {
    folder.Write("root/plain", text);
    folder.Write("root/packed", RunProcess({"gzip"}, {.input = text}).out);
    for (const char* path : {"plain", "packed"}) {
      EXPECT_THAT(OpenAs(path, text),
                  IsError(StatusCode::kInvalidArgument, HasSubstr("holds credentials")));
    }
  }
}

TEST(UnpackedCopiesTest, DropsCopiesForRoomAndRefusesWhatCannotFit) {
  UnpackedCopies copies;
  copies.Add("digest", MemoryFile("rows"));
  EXPECT_TRUE(copies.MakeRoom(1));
  EXPECT_NE(copies.Find("digest"), nullptr);
  EXPECT_FALSE(copies.MakeRoom(uint64_t{1} << 60));
  EXPECT_EQ(copies.Find("digest"), nullptr);
}

TEST(WorkerFileIdTest, HoldsAnyPathAndIsNoUpload) {
  const WorkerFileId id{std::string(32, 'a'), "caf\xE9/a:b\\n\n"};
  EXPECT_EQ(WorkerFileId::Parse(id.ToString()).value().path, id.path);
  EXPECT_FALSE(WorkerFileId::Parse(id.digest));
}

}  // namespace
}  // namespace talweg
