find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Protobuf REQUIRED)
find_package(gRPC CONFIG REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(cereal CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(FastFloat CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(SQLiteCpp CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# The shared libarchive loads libxml2 and ICU at every start, for formats that talweg does not read.
find_library(ARCHIVE_LIBRARY NAMES libarchive.a archive REQUIRED)
add_library(talweg_archive INTERFACE)
target_link_libraries(talweg_archive INTERFACE ${ARCHIVE_LIBRARY} bz2 lzma zstd)

# Highway builds each kernel for AVX-512, AVX2, NEON and plain scalars. The other targets would
# only add compile time, or (SVE) have vectors that cannot be members of a struct.
add_library(talweg_simd INTERFACE)
target_link_libraries(talweg_simd INTERFACE hwy::hwy)
target_compile_definitions(talweg_simd INTERFACE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
