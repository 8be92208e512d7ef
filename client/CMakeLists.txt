talweg_library(remote_cluster
  SOURCES remote_cluster.cc
  PUBLIC talweg_data
  PRIVATE talweg_rpc)

talweg_library(embedded_cluster
  SOURCES embedded_cluster.cc
  PUBLIC talweg_data
  PRIVATE talweg_server_core talweg_worker_core)

add_subdirectory(reports)
add_subdirectory(cli)
add_subdirectory(dashboard)

option(TALWEG_PYTHON "Build the Python module" OFF)
if(TALWEG_PYTHON)
  add_subdirectory(python)
endif()
