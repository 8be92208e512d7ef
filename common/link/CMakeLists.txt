talweg_library(link
  SOURCES binding.cc bitmap.cc long_lists.cc merge_features.cc sum_tree.cc worker_path.cc
  PUBLIC talweg_math
  PRIVATE absl::strings)
talweg_hot_sources(long_lists.cc sum_tree.cc)
