#include "common/base/atomic_file.h"

#include "common/base/status.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/status_matchers.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;

absl::Status WriteNew(AppendBytes append) { return append("new"); }

TEST(AtomicFileTest, AFailureLeavesTheEarlierFileAndNothingElse) {
  const ScratchFolder folder;
  const absl::Status status = WriteAtomically(folder.Write("f", "old"), [](AppendBytes append) {
    RETURN_IF_ERROR(append("half"));
    return absl::DataLossError("stop");
  });
  EXPECT_THAT(status, IsError(absl::StatusCode::kDataLoss, "stop"));
  EXPECT_EQ(folder.Read("f"), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(AtomicFileTest, ReplacesThroughALinkAndKeepsAFilePrivate) {
  const ScratchFolder folder;
  fs::permissions(folder.Write("f", "old"), fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("f", folder.Path("link"));
  ASSERT_THAT(WriteAtomically(folder.Path("link"), WriteNew), IsOk());
  EXPECT_EQ(folder.Read("f"), "new");
  EXPECT_EQ(fs::status(folder.Path("f")).permissions() & fs::perms::others_all, fs::perms::none);
}

TEST(AtomicFileTest, NamesTheFileThatCannotBeWritten) {
  const ScratchFolder folder;
  EXPECT_THAT(WriteAtomically(folder.Path("missing/f"), WriteNew),
              IsError(absl::StatusCode::kInternal, testing::HasSubstr("missing/f: No such file")));
}

}  // namespace
}  // namespace talweg
