#include "worker/shards/loader.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "common/base/status.h"
#include "common/data/row_reader.h"
#include "common/math/loss.h"

namespace talweg {
namespace {

using LoadedShards = std::map<uint32_t, LoadedShard>;

LabelRule RuleFor(v1::Loss::Kind loss) {
  if (loss == v1::Loss::KIND_UNSPECIFIED || IsClassifier(loss)) return LabelRule::kAny;
  return loss == v1::Loss::POISSON ? LabelRule::kNonNegative : LabelRule::kNumber;
}

absl::Status ParsePieces(const internal::Load& load, std::span<const int> pieces,
                         const LoadedShards& shards, const LoadTools& tools) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::map<int, absl::Status> failures;
  tools.pool.ParallelFor(std::min<size_t>(tools.pool.threads(), pieces.size()), [&](size_t) {
    const std::unique_ptr reader = MakeRowReader(load.layout(), tools.files, RuleFor(load.loss()));
    ParsedRows rows;
    for (size_t i = next++; i < pieces.size() && !tools.stop.stop_requested(); i = next++) {
      const internal::Piece& piece = load.pieces(pieces[i]);
      absl::Status status = reader->Read(piece, rows);
      if (status.ok()) {
        status = shards.at(pieces[i] % load.shards()).builder->Add(pieces[i] / load.shards(), rows);
      }
      if (!status.ok()) {
        next = pieces.size();  // Earlier pieces have all been started.
        const std::scoped_lock lock(mutex);
        failures[pieces[i]] = std::move(status);
        return;
      }
      tools.on_progress(piece.end() - piece.begin());
    }
  });
  if (tools.stop.stop_requested()) return absl::CancelledError();
  return failures.empty() ? absl::OkStatus() : failures.begin()->second;
}

// Leaves out the shards that rounding has blurred.
absl::StatusOr<LoadedShards> TryLoad(const internal::Load& load, std::span<const uint32_t> shards,
                                     bool may_round, const LoadTools& tools) {
  LoadedShards loaded;
  std::vector<int> pieces;
  for (const uint32_t shard : shards) {
    const size_t before = pieces.size();
    uint64_t bytes = 0;
    for (int p = static_cast<int>(shard); p < load.pieces_size(); p += load.shards()) {
      pieces.push_back(p);
      bytes += load.pieces(p).end() - load.pieces(p).begin();
    }
    loaded[shard].builder = std::make_unique<ShardBuilder>(
        pieces.size() - before, bytes, load.layout().encoding().columns_size(), may_round);
  }
  std::ranges::sort(pieces);
  RETURN_IF_ERROR(ParsePieces(load, pieces, loaded, tools));
  tools.pool.ParallelFor(shards.size(), [&](size_t i) {
    LoadedShard& shard = loaded.at(shards[i]);
    if (std::optional summary = shard.builder->Summarise()) {
      shard.summary = *std::move(summary);
    } else {
      shard.builder.reset();
    }
  });
  std::erase_if(loaded, [](const auto& entry) { return entry.second.builder == nullptr; });
  return loaded;
}

}  // namespace

absl::StatusOr<LoadedShards> LoadShards(const internal::Load& load,
                                        std::span<const uint32_t> shards, const LoadTools& tools) {
  ASSIGN_OR_RETURN(LoadedShards loaded, TryLoad(load, shards, load.may_round(), tools));
  std::vector<uint32_t> blurred(shards.begin(), shards.end());
  std::erase_if(blurred, [&](uint32_t shard) { return loaded.contains(shard); });
  ASSIGN_OR_RETURN(LoadedShards exact, TryLoad(load, blurred, false, tools));
  loaded.merge(exact);
  return loaded;
}

}  // namespace talweg
