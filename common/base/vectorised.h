#pragma once

namespace talweg {

#ifdef __x86_64__
template <class Loops>
[[gnu::target("avx2"), gnu::flatten]] auto CallWithAvx2(Loops& loops) {
  return loops();
}
#endif

// Calls `loops`, which the compiler may turn into wider vectors than every processor has. Products
// and sums are not fused, so the bits are the same either way.
template <class Loops>
auto Vectorised(Loops loops) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return CallWithAvx2(loops);
#endif
  return loops();
}

}  // namespace talweg
