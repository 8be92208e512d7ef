#pragma once

#include <string>

namespace talweg::cli {

// A cell that a CSV reader, a spreadsheet and a terminal all take as text, or as a plain number.
std::string CsvCell(const std::string& text);

}  // namespace talweg::cli
