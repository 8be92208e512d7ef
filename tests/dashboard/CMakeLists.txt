talweg_script_test(DashboardHttpTest http_test.py)
talweg_script_test(DashboardPageTest page_test.py)

add_custom_target(dashboard_screenshot
  COMMAND ${run_test_script} ${CMAKE_CURRENT_SOURCE_DIR}/screenshot.py
  DEPENDS talweg talweg-server talweg-worker
  VERBATIM)
