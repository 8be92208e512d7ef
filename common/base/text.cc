#include "common/base/text.h"

#include <fmt/core.h>
#include <google/protobuf/stubs/common.h>

namespace talweg {
namespace {

// The length of the control beyond ASCII that starts `text`, or 0. Some terminals obey U+0080 to
// U+009F. U+2028 to U+202E and U+2066 to U+2069 end the line, or reorder what follows on it.
size_t WideControlBytes(std::string_view text) {
  const auto starts_with = [&](std::string_view head, int least, int greatest) {
    if (!text.starts_with(head) || text.size() == head.size()) return false;
    const int last = static_cast<unsigned char>(text[head.size()]);
    return least <= last && last <= greatest;
  };
  if (starts_with("\xC2", 0x80, 0x9F)) return 2;
  return starts_with("\xE2\x80", 0xA8, 0xAE) || starts_with("\xE2\x81", 0xA6, 0xA9) ? 3 : 0;
}

}  // namespace

bool IsUtf8(std::string_view text) {
  return google::protobuf::internal::IsStructurallyValidUTF8(text.data(),
                                                             static_cast<int>(text.size()));
}

std::string Printable(std::string_view text) {
  const bool utf8 = IsUtf8(text);
  std::string result;
  size_t escaped_until = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (utf8 && byte >= 0xC2) escaped_until = i + WideControlBytes(text.substr(i));
    if (byte < 0x20 || byte == 0x7F || i < escaped_until || (byte >= 0x80 && !utf8)) {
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
