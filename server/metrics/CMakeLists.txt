talweg_library(server_metrics
  SOURCES cluster_metrics.cc
  PUBLIC talweg_monitoring talweg_server_core
  PRIVATE absl::strings)
