#pragma once

#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/data/parsed_rows.h"
#include "talweg/internal/task.pb.h"

namespace talweg {

// Stands in 32-bit codes for a shard's 64-bit feature keys, and turns codes into slots of a table
// whose size follows the data, whatever the keys. A small key is its own code and slot; the others
// are numbered as they come. For a table, it also keeps what each hashed key stands for.
class KeyCodes {
 public:
  // The keys below `least_small_keys` are small in any case.
  KeyCodes(uint64_t shard_bytes, uint64_t least_small_keys);

  // Thread-safe. Slots are settled only after the last call.
  absl::StatusOr<std::vector<uint32_t>> Encode(const ParsedRows& rows);

  size_t slots() const { return small_slots_ + large_keys_; }
  size_t Slot(uint32_t code) const { return code < kLarge ? code : code - kLarge + small_slots_; }

  // Ends the encoding and gives up the spellings. `weights` has one for each slot, or is empty.
  internal::Dictionary Seal(std::span<const double> weights);

  // After Seal(), calls visit(key, slot) for every slot, by ascending key. A small key may not have
  // occurred.
  template <class Visit>
  void ForEachKey(Visit visit) const {
    for (size_t slot = 0; slot < small_slots_; ++slot) visit(slot, slot);
    for (const Cell& cell : cells_) visit(cell.key, Slot(cell.code));
  }

 private:
  static constexpr uint32_t kLarge = uint32_t{1} << 31;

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

  size_t Home(uint64_t key) const;
  Cell& Find(uint64_t key);
  void Grow();
  absl::Status Insert(const ParsedRows& rows, size_t entry, Cell& cell);

  uint64_t small_limit_;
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
