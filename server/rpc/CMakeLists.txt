talweg_library(access
  SOURCES access.cc certificate.cc identity.cc state_lock.cc
  PUBLIC talweg_rpc
  PRIVATE absl::strings OpenSSL::Crypto)

talweg_library(server_rpc
  SOURCES model_pieces.cc server.cc training_service.cc worker_service.cc
  PUBLIC talweg_access talweg_server_core spdlog::spdlog
  PRIVATE talweg_store gRPC::grpc++_reflection)
