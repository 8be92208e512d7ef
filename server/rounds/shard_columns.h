#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/link/bitmap.h"
#include "server/rounds/mailbox.h"

namespace talweg {

// The columns that each of a job's shards has, as remote workers tell when they answer its Bind.
class ShardColumns {
 public:
  // Knows nothing, and asks nothing.
  ShardColumns() = default;
  ShardColumns(const internal::Bind& bind, uint32_t shards);

  // Whether a worker that binds these shards should name their columns.
  bool Lacks(std::span<const uint32_t> shards) const;
  // Takes them from its answer. False if that is malformed.
  [[nodiscard]] bool Note(std::span<const uint32_t> shards, internal::Report& report);

  // For Dispatch.columns: those of the shards that a worker is `asked` about, and of all that it
  // owns, so that one bitmap serves it in every round. Null unless they are all known.
  std::shared_ptr<const Bitmap> For(WorkerId worker, std::span<const uint32_t> asked,
                                    std::span<const WorkerId> owners);
  void NoteNewOwners() { unions_.clear(); }

 private:
  struct Union {
    std::vector<uint32_t> shards;
    std::shared_ptr<const Bitmap> columns;
  };

  size_t features_ = 0;
  std::vector<std::optional<std::string>> gaps_;  // Empty if the point is too short to matter.
  std::map<WorkerId, Union> unions_;
};

}  // namespace talweg
