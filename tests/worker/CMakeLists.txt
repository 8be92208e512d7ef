talweg_test(worker
  SOURCES kernels_test.cc
  LINK talweg_simd talweg_test_reference talweg_worker_core)
