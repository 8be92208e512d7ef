talweg_program(talweg
  SOURCES command_line.cc console.cc csv_cell.cc export.cc interruption.cc
          job_commands.cc job_flags.cc json_reports.cc
          main.cc model_commands.cc names.cc output_file.cc prediction_csv.cc progress.cc
          text_reports.cc
  LINK talweg_embedded_cluster talweg_job talweg_model talweg_remote_cluster
       absl::strings absl::time CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(command_line.cc PROPERTIES
  # Optimising CLI11 would take far longer than it could ever save.
  COMPILE_OPTIONS -O1)
