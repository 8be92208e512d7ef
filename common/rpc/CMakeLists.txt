talweg_library(rpc
  SOURCES address.cc channel.cc credentials.cc frames.cc
  PUBLIC talweg_base talweg_grpc_stubs
  PRIVATE absl::cleanup absl::strings absl::synchronization)

talweg_library(daemon
  SOURCES daemon.cc
  PUBLIC talweg_rpc spdlog::spdlog)
