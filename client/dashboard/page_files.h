#pragma once

#include <optional>
#include <string_view>

namespace talweg::dashboard {

// A file of page/, or chart.min.js. embed_page.cmake builds them into the program.
std::optional<std::string_view> FindPageFile(std::string_view name);

}  // namespace talweg::dashboard
