talweg_library(store
  SOURCES disk_store.cc folders.cc job_table.cc sealed_file.cc upload_folder.cc
  PUBLIC talweg_data
  PRIVATE talweg_model absl::cleanup absl::strings SQLiteCpp)
