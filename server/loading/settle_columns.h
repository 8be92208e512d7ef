#pragma once

#include <span>

#include "server/loading/data_set.h"
#include "server/loading/dictionary.h"

// What all the rows of a table say about its columns.
namespace talweg {

// Corrects the types that `layout` only guessed, and leaves out the columns that cannot help.
// Returns whether the rows have to be read again. `entries` follows `keys`.
absl::StatusOr<bool> SettleTypes(const internal::ShardSummary& totals,
                                 std::span<const uint64_t> keys,
                                 std::span<const DictionaryEntry> entries, ThreadPool& pool,
                                 internal::DataLayout& layout);

// Once the types are settled: gives `data` its encoding and the keys and names of the features that
// stay, and tells the user about the columns. Returns the number of rows that have each feature.
absl::StatusOr<std::vector<uint32_t>> ChooseFeatures(const internal::DataLayout& layout,
                                                     std::span<const uint64_t> keys,
                                                     std::span<const DictionaryEntry> entries,
                                                     ThreadPool& pool, DataSet& data);

}  // namespace talweg
