talweg_test(model
  SOURCES metrics_test.cc model_file_test.cc scoring_test.cc
  LINK talweg_model talweg_test_support)
target_compile_definitions(model_test PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}")
