# What the command line, the dashboard and the Python module share.
talweg_library(reports
  SOURCES console.cc job_model.cc json_reports.cc largest_weights.cc names.cc
  PUBLIC talweg_model
  PRIVATE absl::strings nlohmann_json::nlohmann_json)
