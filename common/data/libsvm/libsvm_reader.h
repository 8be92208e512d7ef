#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "common/data/libsvm/plain_entries.h"
#include "common/data/number_scan.h"
#include "common/data/piece_reader.h"

namespace talweg {

// Reads lines of the form `label [qid:N] index:value ... [# comment]`, from pieces cut anywhere.
class LibsvmReader : public PieceReader {
 public:
  using PieceReader::PieceReader;

 private:
  absl::Status Parse(const internal::Piece& piece, ParsedRows& rows) override;
  // The lines that start in the piece. A line end follows them.
  absl::StatusOr<std::string_view> LoadLines(const internal::Piece& piece);
  // These advance `at` past what they read.
  absl::Status ParseLabel(const char*& at, ParsedRows& rows);
  absl::Status ParseEntries(const char*& at, ParsedRows& rows);
  // Any token, slowly. Sets `entry` of `rows` and returns true, unless the token is a query id.
  absl::StatusOr<bool> ParseToken(std::string_view token, size_t entry, ParsedRows& rows);
  // Of the piece. Most never need them.
  Stops TextStops();

  // How far past a piece to read at once. It grows with the lines met, to save second reads.
  size_t overhang_ = 1024;
  std::string_view lines_;
  std::optional<Stops> stops_;
  std::vector<uint8_t> stop_bits_;
  PlainEntries plain_;
};

}  // namespace talweg
