#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "talweg/v1/job.pb.h"
#include "talweg/v1/model.pb.h"

// How the command line spells the API's values.
namespace talweg::cli {

// TIME_LIMIT is time_limit in reports. Empty for an unspecified or unknown value.
std::string ReportName(const google::protobuf::EnumDescriptor& type, int value);
// L2_BALL is l2-ball in flags.
std::string FlagName(const google::protobuf::EnumDescriptor& type, int value);
absl::StatusOr<int> ParseFlagName(const google::protobuf::EnumDescriptor& type,
                                  std::string_view name);

template <class Enum>
std::string ReportName(Enum value) {
  return ReportName(*google::protobuf::GetEnumDescriptor<Enum>(), value);
}

template <class Enum>
std::string FlagName(Enum value) {
  return FlagName(*google::protobuf::GetEnumDescriptor<Enum>(), value);
}

// As the value of --loss or --constraint.
std::string FlagValue(const v1::Loss& loss);
std::string FlagValue(const v1::Constraint& set);

// Its name, or else its key.
inline std::string FeatureName(const v1::Model& model, int feature) {
  return model.feature_names().empty() ? std::to_string(model.feature_keys(feature))
                                       : model.feature_names(feature);
}

}  // namespace talweg::cli
