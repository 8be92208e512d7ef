#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

namespace talweg {

// Runs `test` once for each instruction set that is compiled in and that this processor has.
template <class Test>
void ForEachSimdTarget(Test test) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    test();
    hwy::SetSupportedTargetsForTest(0);
  }
}

}  // namespace talweg
