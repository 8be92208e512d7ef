#pragma once

#include "common/base/atomic_file.h"
#include "talweg/v1/model.pb.h"

// A model in the forms that other programs read.
namespace talweg::cli {

// A row for the intercept, then one for each feature.
absl::Status WriteWeightsCsv(const v1::Model& model, AppendBytes append);

// Refuses, before it writes anything, a model that `liblinear-predict` could not apply alike.
// Tells the user how the columns of a table are numbered.
absl::Status WriteLiblinearModel(const v1::Model& model, AppendBytes append);

}  // namespace talweg::cli
