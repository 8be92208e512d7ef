talweg_test(store
  SOURCES disk_store_test.cc durable_jobs_test.cc durable_server.cc turns_test.cc
  LINK talweg_server_core talweg_store talweg_test_cluster talweg_test_jobs SQLiteCpp absl::cleanup)
target_compile_definitions(store_test PRIVATE TALWEG_STORE_TESTS="${CMAKE_CURRENT_SOURCE_DIR}")
