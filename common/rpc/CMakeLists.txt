# Without gRPC, so that the simulation can use it too.
talweg_library(frames
  SOURCES frames.cc
  PUBLIC talweg_base talweg_link
  PRIVATE absl::cleanup)

talweg_library(rpc
  SOURCES address.cc channel.cc credentials.cc token.cc
  PUBLIC talweg_base talweg_frames talweg_grpc_stubs
  PRIVATE absl::cleanup absl::strings absl::synchronization OpenSSL::Crypto)

talweg_library(daemon
  SOURCES daemon.cc
  PUBLIC talweg_rpc spdlog::spdlog)
