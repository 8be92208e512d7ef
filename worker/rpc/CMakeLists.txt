talweg_library(worker_rpc
  SOURCES remote_files.cc server_link.cc
  PUBLIC talweg_rpc talweg_worker_core talweg_worker_files spdlog::spdlog)
