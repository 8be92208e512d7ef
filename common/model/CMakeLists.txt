talweg_library(model
  SOURCES evaluation.cc feature_index.cc kept_rows.cc metrics.cc model_file.cc scoring.cc
  PUBLIC talweg_base talweg_data talweg_math talweg_proto absl::flat_hash_map
  PRIVATE PkgConfig::xxhash)
talweg_hot_sources(feature_index.cc scoring.cc)
