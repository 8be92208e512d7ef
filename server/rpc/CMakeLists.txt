talweg_library(server_rpc
  SOURCES model_pieces.cc server.cc training_service.cc worker_service.cc
  PUBLIC talweg_access talweg_server_core spdlog::spdlog
  PRIVATE talweg_store gRPC::grpc++_reflection)
