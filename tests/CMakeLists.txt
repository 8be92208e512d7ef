find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# Debian's Python, which has the packages of scripts/packages.txt.
find_program(TEST_PYTHON python3 HINTS /usr/bin REQUIRED)
set(run_test_script ${CMAKE_COMMAND} -E env
  --modify PATH=path_list_prepend:${PROJECT_BINARY_DIR}/bin
  PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/support:${CMAKE_CURRENT_SOURCE_DIR}/deploy
  ${TEST_PYTHON} -B)

# talweg_script_test(NAME SCRIPT argument...) runs a Python script with the programs on PATH.
function(talweg_script_test name script)
  add_test(NAME ${name} COMMAND ${run_test_script} ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
endfunction()

add_subdirectory(support)
add_subdirectory(base)
add_subdirectory(rpc)
add_subdirectory(data)
add_subdirectory(operations)
add_subdirectory(reference)
add_subdirectory(math)
add_subdirectory(worker)
add_subdirectory(rounds)
add_subdirectory(loading)
add_subdirectory(store)
add_subdirectory(simulation)
add_subdirectory(methods)
add_subdirectory(selection)
add_subdirectory(model)
add_subdirectory(fuzz)
add_subdirectory(deploy)
add_subdirectory(cli)
add_subdirectory(dashboard)
add_subdirectory(docs)
add_subdirectory(packages)
add_subdirectory(cluster)
add_subdirectory(python)
