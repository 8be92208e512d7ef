talweg_library(test_support
  SOURCES scratch_folder.cc
  PUBLIC talweg_base GTest::gmock)
