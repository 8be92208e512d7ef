#include "worker/cache/cache_entry.h"

#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <set>

#include "common/base/status.h"
#include "common/base/version.h"
#include "common/link/spans.h"
#include "common/link/worker_path.h"

namespace talweg {
namespace {

static_assert(std::endian::native == std::endian::little);

// The last bytes of an entry. The checksum covers all that comes before it.
struct Trailer {
  static constexpr std::array<char, 12> kMagic = {'t', 'a', 'l', 'w', 'e', 'g',
                                                  '-', 's', 'h', 'a', 'r', 'd'};

  uint64_t index_bytes = 0;
  uint64_t label_bytes = 0;
  std::array<char, 12> magic = kMagic;
  uint32_t version = kCacheVersion;
  std::array<char, Digest::kDigits> checksum{};
};
static_assert(sizeof(Trailer) == 64);

struct Tail {
  Trailer trailer;
  uint64_t file_bytes;
  uint64_t index_offset;
  internal::CacheLabel label;
};

bool ReadPart(const Descriptor& file, uint64_t offset, uint64_t size,
              google::protobuf::MessageLite& message) {
  std::string bytes(size, '\0');
  return file.ReadAt(offset, bytes, "").ok() && message.ParseFromString(bytes);
}

std::optional<Tail> ReadTail(const Descriptor& file) {
  constexpr uint64_t kLargestLabel = 4 << 20;
  struct stat facts{};
  if (fstat(file.number(), &facts) != 0 || std::cmp_less(facts.st_size, sizeof(Trailer))) return {};
  Tail tail{.file_bytes = static_cast<uint64_t>(facts.st_size)};
  Trailer& trailer = tail.trailer;
  const uint64_t body = tail.file_bytes - sizeof(Trailer);
  if (!file.ReadAt(body, {reinterpret_cast<char*>(&trailer), sizeof(Trailer)}, "").ok() ||
      trailer.magic != Trailer::kMagic || trailer.version != kCacheVersion ||
      trailer.label_bytes > std::min(body, kLargestLabel) ||
      trailer.index_bytes > body - trailer.label_bytes ||
      !ReadPart(file, body - trailer.label_bytes, trailer.label_bytes, tail.label)) {
    return {};
  }
  tail.index_offset = body - trailer.label_bytes - trailer.index_bytes;
  return tail;
}

bool IsIntact(const Descriptor& file, const Tail& tail, const std::stop_token& stop) {
  const uint64_t end = tail.file_bytes - Digest::kDigits;
  std::string buffer(std::min<uint64_t>(end, 128 << 10), '\0');
  Digest digest;
  for (uint64_t at = 0; at < end; at += buffer.size()) {
    buffer.resize(std::min<uint64_t>(buffer.size(), end - at));
    if (stop.stop_requested() || !file.ReadAt(at, buffer, "").ok()) return false;
    digest.Add(buffer);
  }
  return std::ranges::equal(digest.Text(), tail.trailer.checksum);
}

void Describe(const DraftBlock& draft, internal::CacheIndex::Block& out) {
  const BlockFacts& facts = draft.kept.facts();
  out.set_piece(facts.piece);
  out.set_rows(facts.rows);
  out.set_entries(facts.entries);
  out.set_weight(facts.weight);
  out.set_offset(draft.kept.extent().offset);
  Assign(out.mutable_list_bytes(), draft.kept.extent().list_bytes);
  out.set_value_layout(draft.kept.extent().value_layout);
  out.mutable_words()->Assign(draft.words.begin(), draft.words.end());
}

DraftBlock Restore(const internal::CacheIndex::Block& block, std::shared_ptr<BlockFile> file) {
  BlockExtent extent{.offset = block.offset(), .value_layout = block.value_layout()};
  std::ranges::copy(block.list_bytes(), extent.list_bytes.begin());
  const BlockFacts facts{block.piece(), block.rows(), block.entries(), extent.end() - extent.offset,
                         block.weight()};
  return {KeptBlock(facts, std::move(file), extent), {block.words().begin(), block.words().end()}};
}

}  // namespace

std::vector<internal::CacheLabel> LabelShards(const internal::Load& load, uint64_t data,
                                              std::span<const uint32_t> shards) {
  // Whatever a layout has or gains is part of the key, but for what only messages show.
  internal::DataLayout layout = load.layout();
  layout.clear_notices();
  for (internal::FileLayout& file : *layout.mutable_files()) {
    file.clear_name();
    if (const std::optional own = WorkerFileId::Parse(file.id())) file.set_id(own->digest);
  }
  Digest common;
  common.Add(fmt::format("{} {} {} ", kCacheVersion, Version(), load.may_round()));
  common.Add(layout.SerializeAsString());

  std::vector<internal::CacheLabel> labels;
  for (const uint32_t shard : shards) {
    Digest key;
    key.Add(fmt::format("{} {}/{}", common.Text(), shard, load.shards()));
    std::set<std::string> files;
    for (int p = static_cast<int>(shard); p < load.pieces_size(); p += load.shards()) {
      const internal::Piece& piece = load.pieces(p);
      key.Add(fmt::format(" {}:{}-{}", piece.file(), piece.begin(), piece.end()));
      files.insert(load.layout().files(static_cast<int>(piece.file())).id());
    }
    internal::CacheLabel& label = labels.emplace_back();
    label.set_key(key.Text());
    label.set_data(data);
    label.set_shard(shard);
    label.mutable_files()->Assign(files.begin(), files.end());
  }
  return labels;
}

uint64_t EntryBytes(const internal::CacheLabel& label, const LoadedShard& shard) {
  constexpr uint64_t kPaddingAndIndex = 600;
  uint64_t bytes = label.ByteSizeLong() + shard.summary.ByteSizeLong() +
                   shard.parsed.key_slots.bytes() + kPaddingAndIndex;
  for (const DraftBlock& draft : shard.parsed.drafts) {
    bytes += draft.kept.facts().bytes + kPaddingAndIndex;
    for (const std::string& word : draft.words) bytes += word.size() + 6;
  }
  return bytes;
}

absl::Status WriteEntry(const internal::CacheLabel& label, LoadedShard shard, BlockKeeper& keeper,
                        const std::stop_token& stop) {
  ParsedShard& parsed = shard.parsed;
  internal::CacheIndex index;
  for (DraftBlock& draft : parsed.drafts) {
    if (stop.stop_requested()) return absl::CancelledError();
    RETURN_IF_ERROR(keeper.Spill(draft.kept));
    Describe(draft, *index.add_blocks());
  }
  *index.mutable_summary() = std::move(shard.summary);
  Assign(index.mutable_key_slots(), parsed.key_slots);
  index.set_small_slots(parsed.slots.small);
  index.set_slots(parsed.slots.count);
  index.set_table_columns(parsed.table_columns);
  index.set_may_round(parsed.may_round);
  index.set_label_rule(static_cast<uint32_t>(parsed.label_rule));
  index.set_negative_labels(parsed.negative_labels);

  const Trailer trailer{.index_bytes = index.ByteSizeLong(), .label_bytes = label.ByteSizeLong()};
  ASSIGN_OR_RETURN(const std::shared_ptr<BlockFile> file, keeper.File());
  RETURN_IF_ERROR(file->Append(index.SerializeAsString()));
  RETURN_IF_ERROR(file->Append(label.SerializeAsString()));
  RETURN_IF_ERROR(file->Append(
      std::string_view(reinterpret_cast<const char*>(&trailer), offsetof(Trailer, checksum))));
  return file->Append(file->Checksum());
}

std::optional<internal::CacheLabel> ReadLabel(const Descriptor& file) {
  std::optional tail = ReadTail(file);
  if (!tail) return std::nullopt;
  return std::move(tail->label);
}

absl::StatusOr<LoadedShard> ReadEntry(const std::shared_ptr<BlockFile>& file,
                                      const std::string& key, MemoryBudget& budget,
                                      const std::stop_token& stop) {
  absl::Status damaged = absl::DataLossError("it is damaged, or not what its name says");
  const std::optional tail = ReadTail(file->descriptor());
  if (!tail || tail->label.key() != key || !IsIntact(file->descriptor(), *tail, stop)) {
    return stop.stop_requested() ? absl::CancelledError() : damaged;
  }
  LoadedShard shard;
  ParsedShard& parsed = shard.parsed;
  parsed.memory = std::make_shared<MemoryLease>(budget, MemoryUse::kJob);
  RETURN_IF_ERROR(parsed.memory->Resize(3 * tail->trailer.index_bytes, kDictionaryName, stop));
  internal::CacheIndex index;
  if (!ReadPart(file->descriptor(), tail->index_offset, tail->trailer.index_bytes, index) ||
      index.key_slots_size() > index.summary().keys_size()) {
    return damaged;
  }
  const uint64_t features_bytes =
      kSummaryBytesPerFeature * index.summary().keys_size() + uint64_t{12} * index.key_slots_size();
  RETURN_IF_ERROR(parsed.memory->Resize(std::max(parsed.memory->bytes(), features_bytes),
                                        kDictionaryName, stop));
  for (const internal::CacheIndex::Block& block : index.blocks()) {
    if (block.list_bytes_size() != kBlockLists) return damaged;
    parsed.drafts.push_back(Restore(block, file));
  }
  shard.summary = std::move(*index.mutable_summary());
  const auto keys_end = shard.summary.keys().end();
  parsed.keys = std::vector(keys_end - index.key_slots_size(), keys_end);
  parsed.key_slots = std::vector(index.key_slots().begin(), index.key_slots().end());
  parsed.slots = {.small = index.small_slots(), .count = index.slots()};
  parsed.table_columns = index.table_columns();
  parsed.may_round = index.may_round();
  parsed.label_rule = static_cast<LabelRule>(index.label_rule());
  parsed.negative_labels = index.negative_labels();
  return shard;
}

}  // namespace talweg
