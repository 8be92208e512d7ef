#include "common/base/spinner.h"

#include <gtest/gtest.h>

#include <chrono>

namespace talweg {
namespace {

int PollsOfAWaitInVain(Spinner& spinner) {
  int polls = 0;
  spinner.Await([&] { return ++polls < 0; });
  return polls;
}

TEST(Spinner, RestsForAWhileOnceItHasLostItsCore) {
  Spinner spinner;
  int polls = 0;
  spinner.Await([&] {
    // The second poll takes as long as a busy neighbour's time slice.
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(3);
    while (polls == 1 && std::chrono::steady_clock::now() < end) {
    }
    return ++polls > 2;
  });
  for (int call = 0; call < Spinner::kRestingCalls; ++call) {
    ASSERT_EQ(PollsOfAWaitInVain(spinner), 1) << "call " << call;
  }
  EXPECT_GT(PollsOfAWaitInVain(spinner), 1);
}

}  // namespace
}  // namespace talweg
