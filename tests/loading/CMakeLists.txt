talweg_test(loading
  SOURCES dictionary_test.cc shard_plan_test.cc worker_files_test.cc
  LINK talweg_server_core talweg_test_support talweg_worker_files)
