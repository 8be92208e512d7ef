talweg_library(test_reference
  SOURCES definitions.cc optimum.cc table.cc
  PUBLIC talweg_base talweg_proto)
