talweg_program(talweg
  SOURCES command_line.cc csv_cell.cc dashboard_command.cc export.cc interruption.cc
          job_commands.cc job_flags.cc main.cc model_commands.cc output_file.cc prediction_csv.cc
          progress.cc text_reports.cc
  LINK talweg_embedded_cluster talweg_huge_pages talweg_job talweg_remote_cluster talweg_reports
       absl::strings absl::time CLI11::CLI11)
set_source_files_properties(command_line.cc PROPERTIES
  # Optimising CLI11 would take far longer than it could ever save.
  COMPILE_OPTIONS -O1)
