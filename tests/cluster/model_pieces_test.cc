#include "server/rpc/model_pieces.h"

#include <gtest/gtest.h>

namespace talweg {
namespace {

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
