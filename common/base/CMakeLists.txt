talweg_library(base
  SOURCES allocator.cc atomic_file.cc cgroup.cc cpu_count.cc digest.cc memory.cc text.cc
          size_flag.cc spare_lists.cc spinner.cc thread_pool.cc version.cc
  PUBLIC absl::status absl::statusor absl::function_ref fmt::fmt Threads::Threads
  PRIVATE absl::cleanup absl::strings PkgConfig::xxhash protobuf::libprotobuf)
set_source_files_properties(version.cc PROPERTIES
  COMPILE_DEFINITIONS TALWEG_VERSION="${PROJECT_VERSION}")

# For programs only, since it replaces operator new.
add_library(talweg_huge_pages OBJECT huge_pages.cc)
target_link_libraries(talweg_huge_pages PRIVATE talweg_base)
