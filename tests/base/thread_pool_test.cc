#include "common/base/thread_pool.h"

#include <gmock/gmock.h>

#include <latch>
#include <new>

namespace talweg {
namespace {

TEST(ThreadPoolTest, RunsEveryIterationOfNestedLoopsOnce) {
  ThreadPool pool(3);
  std::vector<int> calls(2000);
  pool.ParallelFor(40,
                   [&](size_t i) { pool.ParallelFor(50, [&](size_t j) { ++calls[i * 50 + j]; }); });
  EXPECT_THAT(calls, testing::Each(1));
}

TEST(ThreadPoolTest, UsesAllItsThreadsAtOnce) {
  ThreadPool pool(4);
  std::latch all_started(4);
  pool.ParallelFor(4, [&](size_t) { all_started.arrive_and_wait(); });
  EXPECT_TRUE(all_started.try_wait());
}

TEST(ThreadPoolTest, ALackOfMemoryOnAnyThreadReachesTheCaller) {
  ThreadPool pool(3);
  std::latch all_started(3);
  const auto fail = [&](size_t) {
    all_started.arrive_and_wait();
    throw std::bad_alloc();
  };
  EXPECT_THROW(pool.ParallelFor(3, fail), std::bad_alloc);
}

}  // namespace
}  // namespace talweg
