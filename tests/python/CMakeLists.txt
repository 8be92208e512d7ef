# These build trees of their own, which a sanitizer's flags would not reach.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()
foreach(way Wheel GitUrl MissingPackages)
  add_test(NAME PythonTest.${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${way})
  set_tests_properties(PythonTest.${way} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 3000)
endforeach()
