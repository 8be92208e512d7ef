#pragma once

#include <string>
#include <string_view>

namespace talweg {

bool IsUtf8(std::string_view text);

// Users' text made safe for a terminal and for a protobuf string: control characters, and the
// bytes of text that is not UTF-8, are written as \xNN.
std::string Printable(std::string_view text);

// Printable(), in single quotes, and cut short if it is long.
std::string Quoted(std::string_view text);

}  // namespace talweg
