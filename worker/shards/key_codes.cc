#include "worker/shards/key_codes.h"

#include <algorithm>
#include <utility>

#include "common/base/status.h"
#include "common/base/vectorised.h"
#include "common/data/tables/feature_keys.h"
#include "common/link/binding.h"
#include "common/link/spans.h"

namespace talweg {
namespace {

// So that a shard's summary fits in one protobuf message.
constexpr size_t kMostSpellingBytes = size_t{512} << 20;

}  // namespace

KeyCodes::KeyCodes(uint64_t small_keys, uint64_t least_small_keys, Charge charge)
    : small_limit_(std::max(least_small_keys, std::clamp<uint64_t>(small_keys, 1 << 12, kLarge))),
      charge_(std::move(charge)) {}

// Keys that are hashes already keep their order, so growing and sorting have little to move.
KeyCodes::Finder KeyCodes::MakeFinder() {
  return {cells_.data(), std::to_address(cells_.end()), hashed_ ? 2 : 0x9E3779B97F4A7C15,
          64 - bits_};
}

KeyCodes::Cell& KeyCodes::Finder::Find(uint64_t key) const {
  Cell* cell = Home(key);
  while (cell->key != key && cell->key != 0) cell = cell + 1 == end ? cells : cell + 1;
  return *cell;
}

// Lists that grow by doubling are briefly there twice.
absl::Status KeyCodes::ChargeFor(size_t cells) {
  return charge_(cells * sizeof(Cell) +
                 2 * (spellings_.size() + spelled_.size() * sizeof(Spelled)));
}

absl::Status KeyCodes::Grow() {
  RETURN_IF_ERROR(ChargeFor(3 * cells_.size()));
  bits_ = std::max(bits_ + 1, 10);
  std::vector old = std::exchange(cells_, std::vector<Cell>(size_t{1} << bits_));
  DropUnused(old);
  const Finder finder = MakeFinder();
  for (const Cell& cell : old) finder.Find(cell.key) = cell;
  return absl::OkStatus();
}

absl::Status KeyCodes::Insert(const ParsedRows& rows, size_t entry, Cell& cell) {
  if (large_keys_ == kMaxWeights || spellings_.size() > kMostSpellingBytes) {
    return BadInput(
        "one shard has over {} features or {} MiB of their names, which is the limit; leave out "
        "or uncross columns with many values",
        kMaxWeights, kMostSpellingBytes >> 20);
  }
  cell = {.key = rows.keys[entry], .code = static_cast<uint32_t>(kLarge + large_keys_++)};
  if (hashed_) {
    const ParsedRows::Origin& origin = rows.origins[entry];
    cell.check = origin.check;
    spellings_ += rows.Spelling(origin);
    spelled_.push_back({origin.term, static_cast<uint32_t>(spellings_.size())});
  }
  return 2 * large_keys_ > cells_.size() ? Grow() : absl::OkStatus();
}

absl::StatusOr<std::vector<uint32_t>> KeyCodes::Encode(const ParsedRows& rows, size_t entries) {
  constexpr size_t kLookAhead = 96;
  const std::span keys = std::span(rows.keys).first(entries);
  std::vector<uint32_t> codes(keys.size());
  const uint64_t all_bits = Vectorised([keys, out = codes.data()] {
    uint64_t bits = 0;
    for (size_t e = 0; e < keys.size(); ++e) {
      out[e] = static_cast<uint32_t>(keys[e]);
      bits |= keys[e];
    }
    return bits;
  });
  const std::scoped_lock lock(mutex_);
  if (all_bits < small_limit_) {
    small_slots_ = std::max<size_t>(small_slots_, all_bits + 1);
    return codes;
  }
  if (cells_.empty()) {
    hashed_ = !rows.origins.empty();
    RETURN_IF_ERROR(Grow());
  }
  // After a refusal, other threads must not fill the table up.
  if (2 * large_keys_ > cells_.size()) RETURN_IF_ERROR(Grow());
  Finder finder = MakeFinder();
  const uint64_t small_limit = small_limit_;
  const ParsedRows::Origin* origins = hashed_ ? rows.origins.data() : nullptr;
  const char* spellings = rows.spellings.data();
  for (size_t e = 0; e < keys.size(); ++e) {
    if (e + kLookAhead < keys.size()) {
      __builtin_prefetch(finder.Home(keys[e + kLookAhead]));
      if (origins != nullptr) __builtin_prefetch(spellings + origins[e + kLookAhead].begin);
    }
    const uint64_t key = keys[e];
    if (key < small_limit) {
      small_slots_ = std::max<size_t>(small_slots_, key + 1);
      continue;
    }
    Cell& cell = finder.Find(key);
    if (cell.key == 0) [[unlikely]] {
      codes[e] = kLarge + large_keys_;
      RETURN_IF_ERROR(Insert(rows, e, cell));
      finder = MakeFinder();
    } else if (origins != nullptr && cell.check != origins[e].check) [[unlikely]] {
      return KeyCollision(rows.Spelling(origins[e]));
    } else {
      codes[e] = cell.code;
    }
  }
  RETURN_IF_ERROR(ChargeFor(cells_.size()));
  return codes;
}

void KeyCodes::DropUnused(std::vector<Cell>& cells) {
  size_t size = 0;
  for (const Cell cell : cells) {  // Without a branch, since about half are empty.
    cells[size] = cell;
    size += cell.key != 0 ? 1 : 0;
  }
  cells.resize(size);
}

void KeyCodes::SortCells() {
  DropUnused(cells_);
  cells_.shrink_to_fit();
  if (!hashed_) return static_cast<void>(std::ranges::sort(cells_, {}, &Cell::key));
  // Home keeps hashes in order but for those that met, so this takes linear time.
  for (size_t c = 1; c < cells_.size(); ++c) {
    for (size_t at = c; at > 0 && cells_[at].key < cells_[at - 1].key; --at) {
      std::swap(cells_[at], cells_[at - 1]);
    }
  }
}

internal::Dictionary KeyCodes::Seal(std::span<const double> weights) {
  SortCells();
  internal::Dictionary dictionary;
  if (!hashed_) return dictionary;
  const std::vector spelled = std::move(spelled_);
  const std::string spellings = std::move(spellings_);
  const std::span keys = Allocate(dictionary.mutable_keys(), cells_.size());
  const std::span terms = Allocate(dictionary.mutable_terms(), cells_.size());
  const std::span lengths = Allocate(dictionary.mutable_lengths(), cells_.size());
  dictionary.mutable_spellings()->resize(spellings.size());
  char* out = dictionary.mutable_spellings()->data();
  const auto begin_of = [&](size_t number) { return number == 0 ? 0 : spelled[number - 1].end; };
  const auto number_at = [&](size_t c) {
    return cells_[std::min(c, cells_.size() - 1)].code - kLarge;
  };
  for (size_t c = 0; c < cells_.size(); ++c) {
    // The spellings lie in the order that they came in, which has nothing to do with their keys.
    __builtin_prefetch(&spelled[number_at(c + 32)]);
    __builtin_prefetch(&spellings[begin_of(number_at(c + 16))]);
    const Cell& cell = cells_[c];
    const size_t number = number_at(c);
    const size_t begin = begin_of(number);
    keys[c] = cell.key;
    terms[c] = spelled[number].term;
    lengths[c] = spelled[number].end - begin;
    out = std::copy_n(&spellings[begin], lengths[c], out);
    if (!weights.empty()) dictionary.add_weights(weights[slots().Of(cell.code)]);
  }
  return dictionary;
}

}  // namespace talweg
