talweg_test(cli
  SOURCES cli_test.cc export_test.cc model_choice_test.cc model_commands_test.cc
          server_commands_test.cc tables_test.cc train_test.cc usage_test.cc
  LINK talweg_test_support absl::strings nlohmann_json::nlohmann_json)
target_compile_definitions(cli_test PRIVATE PROGRAMS="$<TARGET_FILE_DIR:talweg>")
add_dependencies(cli_test talweg talweg-server talweg-worker)
