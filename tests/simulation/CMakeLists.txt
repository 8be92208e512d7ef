# None of this links gRPC, so ThreadSanitizer can run it.
talweg_library(test_simulation
  SOURCES simulated_cluster.cc simulated_worker.cc virtual_time.cc
  PUBLIC talweg_server_core talweg_store talweg_test_support
  PRIVATE talweg_frames talweg_worker_core)

talweg_test(simulation
  SOURCES bad_answers_test.cc packing_test.cc scenarios_test.cc schedules_test.cc
  LINK talweg_test_cluster talweg_test_reference talweg_test_simulation)
