talweg_library(link
  SOURCES binding.cc sum_tree.cc
  PUBLIC talweg_math)
talweg_hot_sources(sum_tree.cc)
