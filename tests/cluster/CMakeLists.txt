talweg_library(test_jobs
  SOURCES jobs.cc
  PUBLIC talweg_embedded_cluster talweg_test_support)

talweg_test(cluster
  SOURCES access_test.cc cache_test.cc loopback_cluster.cc programs_test.cc restart_test.cc
          on_workers_test.cc training_test.cc
          model_pieces_test.cc
  LINK talweg_embedded_cluster talweg_remote_cluster talweg_server_rpc talweg_worker_rpc
       talweg_test_jobs talweg_test_support absl::strings)
target_compile_definitions(cluster_test PRIVATE
  TALWEG_CLIENT_PROGRAM="$<TARGET_FILE:talweg>"
  TALWEG_SERVER_PROGRAM="$<TARGET_FILE:talweg-server>"
  TALWEG_WORKER_PROGRAM="$<TARGET_FILE:talweg-worker>")
add_dependencies(cluster_test talweg talweg-server talweg-worker)
# It writes out millions of features.
talweg_hot_sources(jobs.cc)
