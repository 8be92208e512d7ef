talweg_library(test_support
  SOURCES process.cc scratch_folder.cc
  PUBLIC talweg_base GTest::gmock)
