talweg_library(test_support
  SOURCES process.cc scratch_folder.cc
  PUBLIC talweg_base GTest::gmock)

talweg_library(test_cluster
  SOURCES test_cluster.cc
  PUBLIC talweg_server_core
  PRIVATE talweg_worker_core)
