talweg_library(data
  SOURCES bounds_file.cc cell.cc csv_columns.cc csv_header.cc csv_reader.cc csv_syntax.cc
          descriptor.cc file_store.cc format.cc layout.cc libsvm_reader.cc local_files.cc number.cc
          number_scan.cc piece_reader.cc row_reader.cc spooled_file.cc text_window.cc
  PUBLIC talweg_base talweg_proto
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::strings FastFloat::fast_float talweg_simd)
talweg_hot_sources(csv_reader.cc libsvm_reader.cc number.cc number_scan.cc)
