talweg_library(data
  SOURCES arrays/array_file.cc arrays/array_layout.cc arrays/array_table_reader.cc
          arrays/array_views.cc arrays/matrix_reader.cc arrays/records.cc
          bad_rows.cc bounds_file.cc cell.cc column_types.cc csv_columns.cc csv_footer.cc
          csv_header.cc csv_reader.cc csv_syntax.cc csv_top.cc descriptor.cc entry_writer.cc
          feature_keys.cc file_digest.cc file_store.cc
          format.cc glance.cc layout.cc libsvm_reader.cc local_files.cc number.cc
          number_scan.cc piece_reader.cc pieces.cc plain_entries.cc row_reader.cc
          spooled_file.cc table_reader.cc text_window.cc unpack.cc
  PUBLIC talweg_base talweg_proto
  PRIVATE absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::strings FastFloat::fast_float
          PkgConfig::xxhash talweg_archive talweg_simd ZLIB::ZLIB)
talweg_hot_sources(csv_reader.cc entry_writer.cc libsvm_reader.cc number.cc number_scan.cc
  piece_reader.cc plain_entries.cc arrays/array_table_reader.cc arrays/array_views.cc
  arrays/matrix_reader.cc table_reader.cc)
talweg_written_out_vectors(plain_entries.cc)
