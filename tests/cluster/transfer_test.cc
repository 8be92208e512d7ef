#include <future>

#include "common/data/local_files.h"
#include "server/rpc/model_pieces.h"
#include "server/rpc/uploads.h"
#include "tests/support/status_matchers.h"

namespace talweg {
namespace {

using testing::HasSubstr;

v1::JobSpec JobOn(const std::vector<std::string>& uploads) {
  v1::JobSpec spec;
  for (const std::string& id : uploads) spec.add_files()->set_upload_id(id);
  return spec;
}

TEST(Uploads, ServeOneJobEach) {
  FileStore files;
  Uploads uploads(files, std::chrono::hours(1));
  const std::string used = uploads.Add(MemoryFile("a"));
  const std::string fresh = uploads.Add(MemoryFile("b"));
  EXPECT_THAT(uploads.Claim(JobOn({used})), IsOk());
  EXPECT_THAT(uploads.Claim(JobOn({used, fresh})),
              IsError(absl::StatusCode::kInvalidArgument, HasSubstr("used already")));
  EXPECT_THAT(files.Find(used), IsOk());
  EXPECT_FALSE(files.Find(fresh).ok());
}

TEST(Uploads, ExpireUnlessClaimed) {
  std::promise<void> dropped;
  FileStore files;
  Uploads uploads(files, std::chrono::seconds(1));
  const std::shared_ptr<const File> file = MemoryFile("a");
  const std::string claimed = uploads.Add(file);
  ASSERT_THAT(uploads.Claim(JobOn({claimed})), IsOk());
  const std::string forgotten =
      uploads.Add({file.get(), [&](const File*) { dropped.set_value(); }});
  dropped.get_future().wait();
  EXPECT_FALSE(uploads.Claim(JobOn({forgotten})).ok());
  EXPECT_THAT(files.Find(claimed), IsOk());
}

TEST(ModelPieces, AreSmallAndMergeIntoTheModel) {
  v1::Model model;
  model.mutable_problem()->set_l2(0.5);
  model.mutable_status()->set_job("seven");
  model.add_classes("yes");
  model.add_intercept(-1);
  for (int j = 0; j < 300'000; ++j) {
    model.add_feature_keys(UINT64_MAX - j);
    model.add_feature_names("column=value " + std::to_string(j));
    model.add_weights(j);
    model.mutable_problem()->add_bounds()->set_lower(j);
  }
  v1::Model merged;
  EXPECT_TRUE(SendInPieces(model, [&](const v1::Model& piece) {
    EXPECT_LT(piece.ByteSizeLong(), 2 << 20);
    merged.MergeFrom(piece);
    return true;
  }));
  EXPECT_TRUE(merged.SerializeAsString() == model.SerializeAsString());
}

}  // namespace
}  // namespace talweg
