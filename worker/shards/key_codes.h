#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/data/parsed_rows.h"
#include "talweg/internal/task.pb.h"

namespace talweg {

// The places of key codes in a table.
struct KeySlots {
  static constexpr uint32_t kLarge = uint32_t{1} << 31;

  uint32_t Of(uint32_t code) const {
    return code + (code / kLarge) * (static_cast<uint32_t>(small) - kLarge);
  }

  // Calls visit(e, table[Of(codes[e])]) for each e.
  template <class Table, class Visit>
  void ForEachIn(std::span<const uint32_t> codes, Table& table, Visit visit) const {
    constexpr size_t kAhead = 96;
    constexpr size_t kCachedSlots = 1 << 16;
    const auto run = [&, cells = table.data()](auto slot_of) {
      size_t e = 0;
      const size_t fetching =
          count > kCachedSlots && codes.size() > kAhead ? codes.size() - kAhead : 0;
#pragma GCC unroll 4
      for (; e < fetching; ++e) {
        __builtin_prefetch(cells + slot_of(codes[e + kAhead]));
        visit(e, cells[slot_of(codes[e])]);
      }
      const size_t size = codes.size();
#pragma GCC unroll 4
      for (; e < size; ++e) visit(e, cells[slot_of(codes[e])]);
    };
    if (count == small) return run([](uint32_t code) { return code; });
    run([*this](uint32_t code) { return Of(code); });
  }

  size_t small = 0;
  size_t count = 0;
};

// Stands in 32-bit codes for a shard's 64-bit feature keys, and turns codes into slots of a table
// whose size follows the data, whatever the keys. A small key is its own code and slot; the others
// are numbered as they come. For a table, it also keeps what each hashed key stands for.
class KeyCodes {
 public:
  // Is told the memory that the codes are about to take, and may refuse it.
  using Charge = std::function<absl::Status(uint64_t bytes)>;

  // About `small_keys` keys are small, and those below `least_small_keys` in any case.
  KeyCodes(uint64_t small_keys, uint64_t least_small_keys, Charge charge);

  // The codes of the first `entries`.
  // Thread-safe. Slots are settled only after the last call.
  absl::StatusOr<std::vector<uint32_t>> Encode(const ParsedRows& rows, size_t entries);

  KeySlots slots() const { return {.small = small_slots_, .count = small_slots_ + large_keys_}; }
  // The size of what Seal() returns.
  uint64_t DictionaryBytes() const { return spellings_.size() + 24 * spelled_.size(); }

  // Ends the encoding and gives up the spellings. `weights` has one for each slot, or is empty.
  internal::Dictionary Seal(std::span<const double> weights);

  // After Seal(), calls visit(key, slot) for the large keys, in ascending order.
  template <class Visit>
  void ForEachLargeKey(Visit visit) const {
    for (const Cell& cell : cells_) visit(cell.key, slots().Of(cell.code));
  }

 private:
  static constexpr uint32_t kLarge = KeySlots::kLarge;

  // Of a hash table with open addressing, which unlike a library's can be prefetched by key.
  struct Cell {
    uint64_t key = 0;  // No large key is 0.
    uint32_t code = 0;
    uint32_t check = 0;
  };
  struct Spelled {
    uint32_t term;
    uint32_t end;  // In `spellings_`.
  };

  // What finds a key's cell, until the table grows. A loop can keep it in registers.
  struct Finder {
    Cell* Home(uint64_t key) const { return cells + (key * multiplier >> shift); }
    Cell& Find(uint64_t key) const;

    Cell* cells;
    Cell* end;
    uint64_t multiplier;
    int shift;
  };

  Finder MakeFinder();
  absl::Status Grow();
  static void DropUnused(std::vector<Cell>& cells);
  // Leaves only the used ones.
  void SortCells();
  absl::Status ChargeFor(size_t cells);
  absl::Status Insert(const ParsedRows& rows, size_t entry, Cell& cell);

  uint64_t small_limit_;
  Charge charge_;
  std::mutex mutex_;
  size_t small_slots_ = 0;
  size_t large_keys_ = 0;
  bool hashed_ = false;
  int bits_ = 0;
  std::vector<Cell> cells_;
  std::vector<Spelled> spelled_;
  std::string spellings_;
};

}  // namespace talweg
