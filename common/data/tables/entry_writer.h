#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/data/parsed_rows.h"

namespace talweg {

// Turns the cells of a table into the entries of ParsedRows. The caller makes room for an entry
// for each cell, and for as many as the text has bytes before AddWords().
class EntryWriter {
 public:
  // Where the next entry goes.
  struct Position {
    size_t entry = 0;
    size_t spelling = 0;
  };

  void Start(ParsedRows& rows) {
    rows_ = &rows;
    at_ = {};
  }
  Position position() const { return at_; }
  void Rewind(Position position) { at_ = position; }

  // Leaves out a zero, unless told to keep it.
  void AddNumber(uint64_t key, double value, bool keep = false) {
    rows_->keys[at_.entry] = key;
    rows_->values[at_.entry] = value;
    at_.entry += value != 0 || keep ? 1 : 0;
  }

  // Each cell has the term after that of the last.
  void AddCategories(uint32_t term, std::span<const std::string_view> cells);
  void AddCategory(uint32_t term, std::string_view cell) { AddCategories(term, {&cell, 1}); }

  // `joint` stands between the spellings of the two values.
  void AddPair(uint32_t term, std::string_view first, std::string_view joint,
               std::string_view second);

  // An entry for each distinct word, and for each distinct pair of neighbours.
  void AddWords(uint32_t term, std::string_view text);

  // Valid until the next call.
  std::string_view SpellValue(std::string_view cell);

 private:
  // Adds an entry for each of spell(0) to spell(count - 1), which have at most so many bytes each.
  template <class Spell>
  void AddSpelled(uint32_t term, size_t count, size_t most_bytes, Spell spell);
  void AddSpelled(uint32_t term, std::string_view spelling);
  std::string_view Shorten(std::string_view spelling);
  void DropRepeatedEntry();

  ParsedRows* rows_ = nullptr;
  Position at_;
  std::string pair_;
  std::string shortened_;
  std::string words_;
  std::vector<uint64_t> seen_;
};

}  // namespace talweg
