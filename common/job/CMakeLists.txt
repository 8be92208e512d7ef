talweg_library(job
  SOURCES spec.cc
  PUBLIC talweg_base talweg_proto)
