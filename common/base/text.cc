#include "common/base/text.h"

#include <fmt/core.h>
#include <google/protobuf/stubs/common.h>

namespace talweg {

bool IsUtf8(std::string_view text) {
  return google::protobuf::internal::IsStructurallyValidUTF8(text.data(),
                                                             static_cast<int>(text.size()));
}

std::string Printable(std::string_view text) {
  const bool utf8 = IsUtf8(text);
  // U+0080 to U+009F are controls too, and some terminals obey them.
  const auto starts_c1 = [&](size_t i) {
    return text[i] == '\xC2' && i + 1 < text.size() &&
           static_cast<unsigned char>(text[i + 1]) < 0xA0;
  };
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const bool control = byte < 0x20 || byte == 0x7F || starts_c1(i) || (i > 0 && starts_c1(i - 1));
    if (control || (byte >= 0x80 && !utf8)) {
      result += fmt::format("\\x{:02X}", byte);
    } else {
      result += text[i];
    }
  }
  return result;
}

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 60;
  if (text.size() <= kLongest) return fmt::format("'{}'", Printable(text));
  size_t cut = kLongest;
  while (cut > kLongest - 3 && (text[cut] & 0xC0) == 0x80) --cut;  // Not inside a character.
  return fmt::format("'{}...'", Printable(text.substr(0, cut)));
}

}  // namespace talweg
