#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "server/loading/data_set.h"

namespace talweg {

// Tells the types of a table's columns, which have missing numbers, and which look like ids.
void AddColumnNotices(std::span<const uint64_t> features_of_term, DataSet& data);

// "a, b, c and 7 more".
std::string ShortList(std::span<const std::string> items);

}  // namespace talweg
