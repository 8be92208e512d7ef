#include "common/base/size_flag.h"

#include <charconv>
#include <cmath>
#include <memory>
#include <string>

#include "absl/strings/ascii.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace talweg {
namespace {

// 0 if it is unknown.
double BytesOfUnit(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const size_t place = std::string_view("kmgt").find(unit[0]);
  const std::string_view rest = unit.substr(1);
  if (place == std::string_view::npos) return 0;
  if (rest == "b") return std::pow(1000, place + 1);
  return rest.empty() || rest == "i" || rest == "ib" ? std::pow(1024, place + 1) : 0;
}

}  // namespace

absl::StatusOr<uint64_t> ParseSizeFlag(std::string_view flag, std::string_view text) {
  double number = -1;
  const char* begin = std::to_address(text.begin());
  const char* end = std::to_address(text.end());
  const char* after = std::from_chars(begin, end, number).ptr;
  const double unit = BytesOfUnit(
      absl::AsciiStrToLower(absl::StripAsciiWhitespace(absl::string_view(after, end - after))));
  if (unit > 0 && number >= 0 && number * unit <= 1e18) return std::llround(number * unit);
  return BadInput("{} {} is not a size such as 512M, 1.5G or 500MB", flag, Quoted(text));
}

}  // namespace talweg
