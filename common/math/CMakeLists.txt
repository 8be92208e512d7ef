set(sources dense_descent.cc descent.cc lazy_descent.cc loss.cc regularizer.cc symmetric.cc)
talweg_library(math
  SOURCES ${sources}
  PUBLIC talweg_base talweg_proto
  PRIVATE talweg_simd)
talweg_hot_sources(${sources})
