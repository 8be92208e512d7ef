talweg_test(rounds
  SOURCES jobs_test.cc pieces_test.cc placement_test.cc stress_test.cc sum_tree_test.cc
  LINK talweg_test_cluster talweg_test_reference talweg_test_support)
