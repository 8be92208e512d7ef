talweg_library(rpc
  SOURCES address.cc channel.cc credentials.cc frames.cc token.cc
  PUBLIC talweg_base talweg_grpc_stubs
  PRIVATE absl::cleanup absl::strings absl::synchronization OpenSSL::Crypto)

talweg_library(daemon
  SOURCES daemon.cc
  PUBLIC talweg_rpc spdlog::spdlog)
