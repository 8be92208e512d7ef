#include "server/store/disk_store.h"

#include <SQLiteCpp/Database.h>
#include <poll.h>
#include <sched.h>
#include <sys/inotify.h>
#include <sys/mount.h>

#include <fstream>
#include <istream>
#include <iterator>
#include <ostream>

#include "absl/cleanup/cleanup.h"
#include "common/data/files/descriptor.h"
#include "server/store/folders.h"
#include "tests/store/file_size_limit.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/status_matchers.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;
using absl::StatusCode;
using testing::_;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Store : public testing::Test {
 protected:
  void Reopen(const UploadLimits& limits = {}) {
    store.reset();
    store = Must(DiskStore::Open(folder.path(), limits));
  }

  absl::StatusOr<std::string> Upload(const std::string& content) const {
    return store->AddFile([&](AppendBytes append) { return append(content); });
  }

  static internal::JobState StateOf(const std::string& job, v1::JobStatus::State state) {
    internal::JobState stored;
    stored.mutable_status()->set_job(job);
    stored.mutable_status()->set_state(state);
    return stored;
  }

  // Uploads a file and submits a job on it. Returns the file's id.
  std::string AddJob(const std::string& job, const std::string& content) const {
    internal::JobRecord record;
    record.mutable_spec()->add_files()->set_upload_id(Must(Upload(content)));
    EXPECT_THAT(store->Add(record, StateOf(job, v1::JobStatus::QUEUED)), IsOk());
    store->ReleaseFiles(record.spec());
    return record.spec().files(0).upload_id();
  }

  void End(const std::string& job) const {
    EXPECT_THAT(store->Update(StateOf(job, v1::JobStatus::CANCELLED)), IsOk());
  }
  bool Has(const std::string& file) const { return fs::exists(folder.Path("uploads/" + file)); }

  absl::Status Checkpoint(const std::string& content) const {
    return store->WriteCheckpoint("a", [&](std::ostream& out) { out << content; });
  }
  absl::StatusOr<std::string> Newest(size_t bytes) const {
    const absl::StatusOr in = store->OpenCheckpoint("a");
    if (!in.ok()) return in.status();
    return std::string(std::istreambuf_iterator<char>(**in), {}).substr(0, bytes);
  }

  const ScratchFolder folder;
  std::unique_ptr<DiskStore> store = Must(DiskStore::Open(folder.path()));
};

TEST_F(Store, NamesAFileAsXxh128sumDoes) {
  EXPECT_EQ(Must(Upload("")), "99aa06d3014798d86001c324468d497f");
  EXPECT_THAT(store->FindFile("99aa06d3014798d86001c324468d497f"), IsOk());
  EXPECT_THAT(store->FindFile("../jobs.sqlite"), IsError(StatusCode::kNotFound, _));
}

TEST_F(Store, KeepsOnlyItsOwnerIn) {
  AddJob("a", "rows");
  for (const fs::path& entry : EntriesOf(folder.path())) {
    EXPECT_EQ(fs::status(entry).permissions() & ~fs::perms::owner_all, fs::perms::none) << entry;
  }
}

TEST_F(Store, FreesAFileWithTheLastJobThatUsesIt) {
  const std::string file = AddJob("a", "rows");
  EXPECT_EQ(AddJob("b", "rows"), file);
  End("a");
  End("b");
  EXPECT_THAT(Must(store->Remove("a")), IsEmpty());
  EXPECT_TRUE(Has(file));
  EXPECT_THAT(Must(store->Remove("b")), ElementsAre(file));
  EXPECT_FALSE(Has(file));
  EXPECT_THAT(store->Remove("b"), IsError(StatusCode::kNotFound, _));
}

TEST_F(Store, KeepsAFileThatASubmissionHasFound) {
  const std::string file = AddJob("a", "rows");
  ASSERT_THAT(store->FindFile(file), IsOk());
  ASSERT_THAT(store->Remove("a"), IsOk());
  EXPECT_TRUE(Has(file));
}

TEST_F(Store, BoundsTheFilesOfEndedJobsButNeverDropsALiveOnes) {
  Reopen({.cache_bytes = 10});
  const std::string live = AddJob("live", std::string(100, 'x'));
  const std::string old = AddJob("old", "123456");
  const std::string recent = AddJob("recent", "abcdef");
  End("old");
  EXPECT_TRUE(Has(old));
  End("recent");
  EXPECT_FALSE(Has(old));
  EXPECT_TRUE(Has(recent));
  Reopen({.cache_bytes = 0});
  EXPECT_FALSE(Has(recent));
  EXPECT_TRUE(Has(live));
}

TEST_F(Store, DropsAnUploadThatNoJobClaims) {
  const std::string claimed = AddJob("a", "rows");
  const std::string forgotten = Must(Upload("more rows"));
  const Descriptor events(inotify_init1(IN_CLOEXEC));
  inotify_add_watch(events.number(), folder.Path("uploads").c_str(), IN_DELETE);
  Reopen({.hold_time = std::chrono::milliseconds(50)});
  pollfd deletion{.fd = events.number(), .events = POLLIN};
  ASSERT_EQ(poll(&deletion, 1, 60'000), 1);
  EXPECT_FALSE(Has(forgotten));
  EXPECT_TRUE(Has(claimed));
}

TEST_F(Store, TakesNothingElseInItsFolderForAnUpload) {
  const std::string like_a_digest(32, 'a');
  folder.Write("uploads/lost+found/file", "x");
  folder.Write("uploads/" + like_a_digest + "/file", "x");
  folder.Write("uploads/notes", "x");
  Reopen();
  for (const char* name : {"lost+found", like_a_digest.c_str(), "notes"}) {
    EXPECT_THAT(store->files().Find(name), IsError(StatusCode::kNotFound, _)) << name;
  }
}

TEST_F(Store, NeverServesADamagedUpload) {
  const std::string file = AddJob("a", "1 1:2\n");
  folder.Write("uploads/" + file, "1 1:3\n");
  Reopen();
  std::string bytes(6, ' ');
  EXPECT_THAT(Must(store->files().Find(file))->Read(0, bytes),
              IsError(StatusCode::kDataLoss, HasSubstr(file + " is damaged")));
  EXPECT_THAT(store->FindFile(file), IsError(StatusCode::kNotFound, _));
  ASSERT_THAT(Upload("1 1:2\n"), IsOk());
  EXPECT_THAT(Must(store->files().Find(file))->Read(0, bytes), IsOk());
  EXPECT_EQ(bytes, "1 1:2\n");
}

TEST_F(Store, KeepsTwoCheckpointsAndFindsAnyDamage) {
  for (const char* content : {"one", "two", "six"}) ASSERT_THAT(Checkpoint(content), IsOk());
  EXPECT_THAT(EntriesOf(folder.Path("jobs/a")), SizeIs(2));
  const std::string sound = folder.Read("jobs/a/checkpoint-3");
  for (size_t i = 0; i < sound.size(); ++i) {
    std::string flipped = sound;
    flipped[i] ^= 4;
    for (const std::string& damaged : {flipped, sound.substr(0, i)}) {
      folder.Write("jobs/a/checkpoint-3", damaged);
      EXPECT_THAT(Newest(3), IsError(StatusCode::kDataLoss, HasSubstr("checkpoint-3"))) << i;
    }
  }
  ASSERT_THAT(store->DropCheckpoint("a"), IsOk());
  EXPECT_EQ(Must(Newest(3)), "two");

  // A folder that cannot be listed is not a job without checkpoints.
  fs::rename(folder.Path("jobs/a"), folder.Path("away"));
  EXPECT_THAT(Newest(3), IsError(StatusCode::kNotFound, testing::_));
  fs::create_symlink("a", folder.Path("jobs/a"));
  EXPECT_THAT(Newest(3), IsError(StatusCode::kUnavailable, HasSubstr("jobs/a")));
}

TEST_F(Store, LosesNothingToAFullDisk) {
  AddJob("a", "rows");
  const std::string first(300'000, 'a');
  ASSERT_THAT(Checkpoint(first), IsOk());
  {
    const FileSizeLimit limit(1000);
    const std::string large(600'000, 'b');
    EXPECT_THAT(Checkpoint(large), IsError(StatusCode::kInternal, HasSubstr("checkpoint-2")));
    EXPECT_THAT(Upload(large), IsError(StatusCode::kInternal, HasSubstr("File too large")));
    EXPECT_THAT(store->Add({}, StateOf("b", v1::JobStatus::QUEUED)).message(),
                HasSubstr("jobs.sqlite"));
    EXPECT_THAT(store->State("a"), IsOk());
  }
  Reopen();
  EXPECT_TRUE(Must(Newest(first.size())) == first);
  EXPECT_THAT(Must(store->List(true)), SizeIs(1));
  EXPECT_THAT(EntriesOf(folder.Path("uploads")), SizeIs(1));
  EXPECT_THAT(EntriesOf(folder.Path("jobs/a")), SizeIs(1));
}

TEST_F(Store, ReusesALogThatCannotGrow) {
  const FileSizeLimit limit(100'000);
  for (int i = 0; i < 30; ++i) {
    ASSERT_THAT(store->Add({}, StateOf(std::to_string(i), v1::JobStatus::QUEUED)), IsOk()) << i;
  }
}

TEST_F(Store, DeletesOnADiskThatIsTrulyFull) {
  store.reset();
  // A namespace of its own keeps the mount from outliving the test.
  if (unshare(CLONE_NEWNS) != 0 ||
      mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
      mount("tmpfs", folder.path().c_str(), "tmpfs", 0, "size=2m") != 0) {
    GTEST_SKIP() << "mounting a small file system needs CAP_SYS_ADMIN";
  }
  const absl::Cleanup unmount = [&] { umount2(folder.path().c_str(), MNT_DETACH); };
  const auto fill = [&] {
    std::ofstream(folder.Path("filler"), std::ios::app) << std::string(2 << 20, 'x');
    EXPECT_EQ(fs::space(folder.path()).available, 0);
  };
  Reopen();
  constexpr int kJobs = 30;
  for (int i = 0; i < kJobs; ++i) AddJob(std::to_string(i), "rows");
  for (int i = 0; i < kJobs; ++i) {
    if (i % 10 == 0) store.reset();
    fill();
    if (i % 10 == 0) Reopen();
    ASSERT_THAT(store->Remove(std::to_string(i)), IsOk()) << i;
  }
  EXPECT_THAT(EntriesOf(folder.Path("uploads")), IsEmpty());
}

TEST_F(Store, MakesRoomToDeleteADamagedJobToo) {
  AddJob("a", "rows");
  ASSERT_THAT(Checkpoint("one"), IsOk());
  store.reset();
  SQLite::Database(folder.Path("jobs.sqlite"), SQLite::OPEN_READWRITE)
      .exec("UPDATE jobs SET state = x'FF'");
  Reopen();
  {
    // No room helps against this limit, so the store goes as far as it can.
    const FileSizeLimit limit(1000);
    store->Remove("a").IgnoreError();
  }
  EXPECT_FALSE(fs::exists(folder.Path("jobs/a")));
}

TEST_F(Store, FinishesWhatACrashHasInterrupted) {
  AddJob("a", "rows");
  AddJob("b", "more rows");
  folder.Write("jobs/a/.talweg-draft", "half a checkpoint");
  folder.Write("jobs/b/result.model", "a model");
  folder.Write("jobs/unknown/result.model", "a model");
  store.reset();
  ASSERT_THAT(Must(JobTable::Open(folder.Path("jobs.sqlite")))->MarkDeleted("b"), IsOk());
  Reopen();
  EXPECT_THAT(EntriesOf(folder.Path("jobs/a")), IsEmpty());
  EXPECT_FALSE(fs::exists(folder.Path("jobs/b")));
  EXPECT_TRUE(fs::exists(folder.Path("jobs/unknown/result.model")));
}

TEST_F(Store, RefusesANewerOrDamagedDatabaseAndLeavesIt) {
  store.reset();
  SQLite::Database(folder.Path("jobs.sqlite"), SQLite::OPEN_READWRITE)
      .exec("PRAGMA user_version=9");
  EXPECT_THAT(DiskStore::Open(folder.path()),
              IsError(StatusCode::kFailedPrecondition, HasSubstr("format version 9")));
  const std::string junk(5000, 'x');
  folder.Write("jobs.sqlite", junk);
  EXPECT_THAT(DiskStore::Open(folder.path()),
              IsError(StatusCode::kInternal, HasSubstr("jobs.sqlite")));
  EXPECT_EQ(folder.Read("jobs.sqlite"), junk);
}

}  // namespace
}  // namespace talweg
