#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "talweg/v1/model.pb.h"

// The keys and names of a table's features. With n columns, the key c is the number in column c,
// and n + c says that it is missing. Every other feature is spelled (a value, a word or a pair)
// and belongs to a term: the term c is column c, and n + k is cross k. Its key is a hash of both.
namespace talweg {

inline constexpr uint64_t kHashedKey = uint64_t{1} << 63;

// All the ways to write that a value is missing are spelled like this.
inline constexpr std::string_view kMissingSpelling = "?";

inline bool IsHashed(uint64_t key) { return key >= kHashedKey; }

inline uint64_t MissingKey(uint64_t column, uint64_t columns) { return columns + column; }

// "age" or "age=?", for a key that is not hashed.
std::string PlainFeatureName(const v1::Encoding& encoding, uint64_t key);

// "city=Oslo", "review=very good" or "city=Oslo&plan=basic".
std::string SpelledFeatureName(const v1::Encoding& encoding, uint32_t term,
                               std::string_view spelling);

// Whether the term is a column of categories, and not one of words or a cross.
bool IsCategoryTerm(const v1::Encoding& encoding, uint32_t term);

// For two features that have met in one key. With ten million features, the chance is 1 in 180,000.
absl::Status KeyCollision(std::string_view spelling);

}  // namespace talweg
