talweg_test(math
  SOURCES descent_test.cc loss_test.cc regularizer_test.cc symmetric_test.cc
  LINK talweg_math talweg_simd talweg_test_reference)
