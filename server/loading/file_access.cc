#include "server/loading/file_access.h"

#include "common/data/bad_rows.h"
#include "common/data/layout.h"
#include "common/data/pieces.h"
#include "server/loading/shard_sizes.h"

namespace talweg {

absl::StatusOr<std::vector<internal::Piece>> DirectAccess::Cut(const internal::DataLayout& layout,
                                                               uint32_t shards) {
  return CutIntoPieces(layout, PieceBytes(TotalBytes(layout), shards), files_, pool_);
}

absl::Status DirectAccess::Blame(const internal::BadRows& bad_rows,
                                 const internal::DataLayout& layout,
                                 std::vector<std::string>& notices) {
  return ReportBadRows(bad_rows, layout, files_, notices);
}

}  // namespace talweg
