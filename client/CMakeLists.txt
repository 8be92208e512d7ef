talweg_library(remote_cluster
  SOURCES remote_cluster.cc
  PUBLIC talweg_data
  PRIVATE talweg_rpc)
