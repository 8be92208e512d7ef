// How fast THREADS threads read BYTES bytes of memory. No round over as many bytes can be faster.

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <numeric>

#include "common/base/thread_pool.h"

namespace talweg {
namespace {

constexpr size_t kPieceBytes = size_t{1} << 20;
constexpr size_t kPieceWords = kPieceBytes / sizeof(uint64_t);
constexpr size_t kWordsAtOnce = 16;
constexpr size_t kSweeps = 4;
constexpr int kTrials = 5;

// Reads a piece as `streams` interleaved runs.
#ifdef __x86_64__
[[gnu::target_clones("avx512f", "avx2", "default")]]
#endif
uint64_t SumPiece(const uint64_t* words, size_t streams) {
  const size_t run = kPieceWords / streams;
  std::array<uint64_t, kWordsAtOnce> sums{};
  for (size_t at = 0; at < run; at += kWordsAtOnce) {
    for (size_t begin = at; begin < kPieceWords; begin += run) {
      for (size_t i = 0; i < kWordsAtOnce; ++i) sums[i] += words[begin + i];
    }
  }
  return std::accumulate(sums.begin(), sums.end(), uint64_t{0});
}

// The best over several numbers of streams, since prefetchers differ in how many they need.
double BytesPerSecond(const uint64_t* words, size_t pieces, ThreadPool& pool) {
  std::atomic<uint64_t> total = 0;  // Keeps the compiler from dropping the reads.
  double best = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    for (const size_t streams : {1, 2, 4, 8}) {
      const auto start = std::chrono::steady_clock::now();
      pool.ParallelFor(kSweeps * pieces, [&](size_t i) {
        total += SumPiece(words + i % pieces * kPieceWords, streams);
      });
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      best = std::max(best, kSweeps * pieces * kPieceBytes / elapsed.count());
    }
  }
  return best;
}

bool Measure(size_t bytes, int threads) {
  const size_t pieces = (bytes + kPieceBytes - 1) / kPieceBytes;
  const size_t size = pieces * kPieceBytes;
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return false;
  madvise(memory, size, MADV_HUGEPAGE);
  auto* words = static_cast<uint64_t*>(memory);
  ThreadPool pool(threads);
  // Pages that were never written would all be one page of zeros.
  pool.ParallelFor(pieces, [&](size_t i) {
    std::iota(words + i * kPieceWords, words + (i + 1) * kPieceWords, i * kPieceWords);
  });
  fmt::print("{{\"bytes_per_second\": {:.0f}}}\n", BytesPerSecond(words, pieces, pool));
  return true;
}

}  // namespace
}  // namespace talweg

int main(int argc, char** argv) {
  const int threads = argc == 3 ? std::strtol(argv[2], nullptr, 10) : 0;
  if (threads > 0 && talweg::Measure(std::strtoull(argv[1], nullptr, 10), threads)) return 0;
  fmt::print(stderr, "usage: bare_read BYTES THREADS, both positive and within the memory\n");
  return 2;
}
