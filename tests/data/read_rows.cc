#include "tests/data/read_rows.h"

#include "common/base/status.h"
#include "common/data/files/file_store.h"
#include "common/data/files/local_files.h"
#include "common/data/pieces.h"

namespace talweg {
namespace {

Row RowAt(const ParsedRows& parsed, size_t i) {
  Row row{parsed.labels[i]};
  if (!parsed.word_of_row.empty() && parsed.word_of_row.at(i) != ParsedRows::kNumber) {
    row.label = parsed.words.at(parsed.word_of_row[i]);
  }
  for (uint32_t entry = parsed.starts.at(i); entry < parsed.starts.at(i + 1); ++entry) {
    EXPECT_TRUE(row.entries.emplace(parsed.keys.at(entry), parsed.values.at(entry)).second);
  }
  if (!parsed.weights.empty()) row.weight = parsed.weights.at(i);
  if (!parsed.offsets.empty()) row.offset = parsed.offsets.at(i);
  return row;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Row& row) {
  std::visit([&](const auto& label) { out << label; }, row.label);
  for (const auto& [key, value] : row.entries) out << fmt::format(" {}:{}", key, value);
  if (row.weight) out << " weight " << *row.weight;
  if (row.offset) out << " offset " << *row.offset;
  return out;
}

absl::StatusOr<Rows> ReadRows(const std::vector<TextFile>& files, const Reading& reading) {
  FileStore store;
  std::vector<internal::FileLayout> entries;
  for (const TextFile& file : files) {
    internal::FileLayout& entry = entries.emplace_back();
    entry.set_id(store.Add(MemoryFile(file.content)));
    entry.set_name(file.name);
    entry.set_size(file.content.size());
  }
  const Purpose purpose =
      reading.labels == LabelRule::kIgnored ? Purpose::kPredict : Purpose::kEvaluate;
  ASSIGN_OR_RETURN(const internal::DataLayout layout,
                   reading.model != nullptr
                       ? InspectFilesForModel(entries, *reading.model, purpose, store)
                       : InspectFiles(entries, reading.options, store));
  if (reading.layout_out != nullptr) *reading.layout_out = layout;
  ThreadPool pool(2);
  ASSIGN_OR_RETURN(const auto pieces, CutIntoPieces(layout, reading.piece_bytes, store, pool));

  const std::unique_ptr<RowReader> reader = MakeRowReader(layout, store, reading.labels);
  ParsedRows parsed;
  Rows rows;
  for (const internal::Piece& piece : pieces) {
    RETURN_IF_ERROR(reader->Read(piece, parsed));
    EXPECT_EQ(parsed.starts.size(), parsed.size() + 1);
    EXPECT_EQ(parsed.keys.size(), parsed.starts.back());
    for (size_t i = 0; i < parsed.size(); ++i) rows.push_back(RowAt(parsed, i));
  }
  return rows;
}

}  // namespace talweg
