#include "client/reports/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace talweg::cli {

using google::protobuf::EnumDescriptor;

std::string ReportName(const EnumDescriptor& type, int value) {
  const auto* entry = type.FindValueByNumber(value);
  if (entry == nullptr || entry->name().ends_with("_UNSPECIFIED")) return "";
  return absl::AsciiStrToLower(entry->name());
}

std::string FlagName(const EnumDescriptor& type, int value) {
  std::string name = ReportName(type, value);
  std::ranges::replace(name, '_', '-');
  return name;
}

absl::StatusOr<int> ParseFlagName(const EnumDescriptor& type, std::string_view name) {
  std::vector<std::string> choices;
  for (int i = 0; i < type.value_count(); ++i) {
    const int value = type.value(i)->number();
    std::string choice = FlagName(type, value);
    if (choice.empty()) continue;
    if (choice == name) return value;
    choices.push_back(std::move(choice));
  }
  return BadInput("{} is not one of {}", Quoted(name), fmt::join(choices, ", "));
}

std::string FlagValue(const v1::Loss& loss) {
  const std::string name = FlagName(loss.kind());
  return loss.has_parameter() ? fmt::format("{}:{}", name, loss.parameter()) : name;
}

std::string FlagValue(const v1::Constraint& set) {
  if (set.kind() == v1::Constraint::BOX) return fmt::format("box:{},{}", set.lower(), set.upper());
  const std::string name = FlagName(set.kind());
  return set.has_size() ? fmt::format("{}:{}", name, set.size()) : name;
}

}  // namespace talweg::cli
