// How long THREADS threads take to map a LIBSVM file and convert its numbers with fast_float.
// They keep nothing, and expect single spaces and a line feed after every row.

#include <fast_float/fast_float.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "common/base/thread_pool.h"

namespace talweg {
namespace {

constexpr size_t kPieceBytes = size_t{1} << 20;

struct Tally {
  uint64_t rows = 0;
  uint64_t entries = 0;
  double sum = 0;  // Of every number, so that the compiler drops no conversion.
  bool valid = true;
};

// The final line feed stops every scan.
[[gnu::flatten]] Tally ParseRows(std::string_view rows) {
  const char* const end = rows.data() + rows.size();
  Tally tally;
  uint64_t indices = 0;
  double value = 0;
  for (const char* at = rows.data(); at < end; ++at, ++tally.rows) {
    at = fast_float::from_chars(at, end, value).ptr;
    tally.sum += value;
    while (*at == ' ') {
      ++at;
      if (*at == '\n') break;
      uint64_t index = 0;
      for (; *at >= '0' && *at <= '9'; ++at) index = 10 * index + (*at - '0');
      if (*at != ':') return {.valid = false};
      at = fast_float::from_chars(at + 1, end, value).ptr;
      indices += index;
      tally.sum += value;
      ++tally.entries;
    }
    if (*at != '\n') return {.valid = false};
  }
  tally.sum += indices;
  return tally;
}

Tally ParseText(std::string_view text, ThreadPool& pool) {
  const auto first_row = [&](size_t piece) -> size_t {
    if (piece * kPieceBytes >= text.size()) return text.size();
    return piece == 0 ? 0 : text.find('\n', piece * kPieceBytes) + 1;
  };
  std::vector<Tally> tallies(text.size() / kPieceBytes + 1);
  pool.ParallelFor(tallies.size(), [&](size_t piece) {
    const size_t begin = first_row(piece);
    tallies[piece] = ParseRows(text.substr(begin, first_row(piece + 1) - begin));
  });
  Tally total;
  for (const Tally& tally : tallies) {
    total.rows += tally.rows;
    total.entries += tally.entries;
    total.sum += tally.sum;
    total.valid &= tally.valid;
  }
  return total;
}

// Empty on failure. The mapping lasts as long as the process.
std::string_view MapFile(const char* path) {
  const int file = open(path, O_RDONLY);
  struct stat status = {};
  if (file < 0 || fstat(file, &status) != 0) return {};
  const size_t size = status.st_size;
  const void* bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (bytes == MAP_FAILED) return {};
  return {static_cast<const char*>(bytes), size};
}

bool Measure(const char* path, int threads) {
  ThreadPool pool(threads);
  const auto start = std::chrono::steady_clock::now();
  const std::string_view text = MapFile(path);
  if (!text.ends_with('\n')) return false;
  const Tally tally = ParseText(text, pool);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  if (!tally.valid) return false;
  fmt::print("{{\"seconds\": {}, \"rows\": {}, \"entries\": {}, \"sum\": {}}}\n", elapsed.count(),
             tally.rows, tally.entries, tally.sum);
  return true;
}

}  // namespace
}  // namespace talweg

int main(int argc, char** argv) {
  const int threads = argc == 3 ? std::strtol(argv[2], nullptr, 10) : 0;
  if (threads > 0 && talweg::Measure(argv[1], threads)) return 0;
  fmt::print(stderr, "usage: bare_parse FILE THREADS, with a LIBSVM file as bench/run writes it\n");
  return 2;
}
