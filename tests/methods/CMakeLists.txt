talweg_test(methods
  SOURCES blocks_test.cc certificate_test.cc classical_test.cc dense_block_test.cc fields_test.cc
    known_answers_test.cc optimum_test.cc theorem_test.cc wide_test.cc working_sets_test.cc
  LINK talweg_test_cluster talweg_test_reference talweg_test_support)
