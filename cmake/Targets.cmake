add_library(talweg_options INTERFACE)
target_include_directories(talweg_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(talweg_options INTERFACE -Wall -Wextra -Wno-missing-field-initializers)

# talweg_library(NAME SOURCES file... [PUBLIC target...] [PRIVATE target...]) makes talweg_NAME.
function(talweg_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(talweg_${name} STATIC ${ARG_SOURCES})
  target_link_libraries(talweg_${name} PUBLIC talweg_options ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# talweg_program(NAME SOURCES file... LINK target...) makes build/bin/NAME.
function(talweg_program name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE talweg_options ${ARG_LINK})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endfunction()

# talweg_test(NAME SOURCES file... LINK target...) makes NAME_test and registers its cases.
function(talweg_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  target_link_libraries(${name}_test PRIVATE talweg_options GTest::gmock_main ${ARG_LINK})
  # The code under test is optimised; optimising the assertions would only slow the build.
  target_compile_options(${name}_test PRIVATE -O0)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
endfunction()

function(talweg_hot_sources)
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno")
endfunction()

# For hot sources whose vectors are written out. The compiler's own would only put shuffles into
# their scalar loops.
function(talweg_written_out_vectors)
  set_property(SOURCE ${ARGN}
    APPEND PROPERTY COMPILE_OPTIONS -fno-tree-vectorize -fno-tree-slp-vectorize)
endfunction()
