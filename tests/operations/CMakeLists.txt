talweg_test(operations
  SOURCES certificate_test.cc daemons.cc monitoring_test.cc token_test.cc
  LINK talweg_rpc talweg_test_support absl::strings PkgConfig::httplib)
target_compile_definitions(operations_test PRIVATE
  TALWEG_CLIENT_PROGRAM="$<TARGET_FILE:talweg>"
  TALWEG_SERVER_PROGRAM="$<TARGET_FILE:talweg-server>"
  TALWEG_WORKER_PROGRAM="$<TARGET_FILE:talweg-worker>")
add_dependencies(operations_test talweg talweg-server talweg-worker)
