talweg_test(selection
  SOURCES checkpoint_test.cc init_test.cc penalty_path_test.cc standardize_test.cc
    validation_test.cc
  LINK talweg_simd talweg_test_cluster talweg_test_reference talweg_test_support)
