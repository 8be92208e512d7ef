talweg_library(base
  SOURCES allocator.cc atomic_file.cc cpu_count.cc text.cc thread_pool.cc
  PUBLIC absl::status absl::statusor absl::function_ref fmt::fmt Threads::Threads
  PRIVATE absl::cleanup absl::strings protobuf::libprotobuf)
