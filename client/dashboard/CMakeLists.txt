find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
  DOC "Chart.js 3, as in Debian's libjs-chart.js")

set(page api.js curves.js dom.js format.js icon.svg index.html job_view.js main.js sidebar.js
         style.css weights.js)
list(TRANSFORM page PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/page/)
list(APPEND page ${CHART_JS})
add_custom_command(OUTPUT page_files.cc
  COMMAND ${CMAKE_COMMAND} "-DFILES=${page}" -DOUTPUT=page_files.cc
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_page.cmake
  DEPENDS ${page} embed_page.cmake
  VERBATIM)

# A program of its own, which `talweg dashboard` runs: loading cpp-httplib would add a quarter to
# the start of every other command.
talweg_program(talweg-dashboard
  SOURCES http_server.cc main.cc site.cc page_files.cc
  LINK talweg_reports talweg_model talweg_remote_cluster absl::strings OpenSSL::Crypto
       PkgConfig::httplib)
add_dependencies(talweg talweg-dashboard)
