#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <vector>

#include "common/base/thread_pool.h"
#include "common/base/vectorised.h"

namespace talweg {

// A stretch of a long vector. Chunks are the same for any number of threads, and so are sums.
struct Chunk {
  static constexpr size_t kSize = 8192;

  size_t begin;
  size_t end;

  template <class List>
  auto Of(List& list) const {
    return std::span(list).subspan(begin, end - begin);
  }
};

template <class Body>
void ForChunks(ThreadPool& pool, size_t begin, size_t end, Body body) {
  pool.ParallelFor((end - begin + Chunk::kSize - 1) / Chunk::kSize, [&](size_t c) {
    body(Chunk{begin + c * Chunk::kSize, std::min(begin + (c + 1) * Chunk::kSize, end)});
  });
}

// The sum of what `body` returns for each chunk.
template <class Body>
auto SumChunks(ThreadPool& pool, size_t begin, size_t end, Body body) {
  using Sum = decltype(body(Chunk()));
  std::vector<Sum> sums((end - begin + Chunk::kSize - 1) / Chunk::kSize);
  ForChunks(pool, begin, end, [&](Chunk c) { sums[(c.begin - begin) / Chunk::kSize] = body(c); });
  return std::accumulate(sums.begin(), sums.end(), Sum());
}

// A list that SumChunks adds up number by number. What it lacks at its end counts as zeros.
struct ListSum : std::vector<double> {
  using vector::vector;

  ListSum operator+(ListSum other) const {
    other.resize(std::max(size(), other.size()));
    for (size_t i = 0; i < size(); ++i) other[i] += (*this)[i];
    return other;
  }
};

// The sum of term(i). Four running sums let the compiler use vectors.
template <class Term>
double SumOver(Chunk chunk, Term term) {
  std::array<double, 4> sums{};
  size_t i = chunk.begin;
  for (; i + sums.size() <= chunk.end; i += sums.size()) {
    for (size_t u = 0; u < sums.size(); ++u) sums[u] += term(i + u);
  }
  for (; i < chunk.end; ++i) sums[0] += term(i);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

inline double Dot(std::span<const double> a, std::span<const double> b) {
  return SumOver({0, a.size()}, [=](size_t i) { return a[i] * b[i]; });
}

template <class Term>
double SumTerms(ThreadPool& pool, size_t begin, size_t end, Term term) {
  return SumChunks(pool, begin, end,
                   [&](Chunk chunk) { return Vectorised([=] { return SumOver(chunk, term); }); });
}

template <class Body>
void ForIndices(ThreadPool& pool, size_t begin, size_t end, Body body) {
  ForChunks(pool, begin, end, [&](Chunk chunk) {
    Vectorised([=] {
      for (size_t i = chunk.begin; i < chunk.end; ++i) body(i);
    });
  });
}

}  // namespace talweg
