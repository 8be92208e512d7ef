add_test(NAME ComposeTest COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/compose_test.py)
# A first run makes the base image and compiles the programs in a container, on all cores.
set_tests_properties(ComposeTest PROPERTIES
  ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${PROJECT_BINARY_DIR}/bin
  RUN_SERIAL TRUE
  SKIP_RETURN_CODE 77
  TIMEOUT 3000)
