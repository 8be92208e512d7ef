# `cmake --install build`, and the Debian package of `cpack --config build/CPackConfig.cmake`.
include(GNUInstallDirs)

install(TARGETS talweg talweg-dashboard talweg-server talweg-worker COMPONENT talweg)
install(FILES README.md CHANGELOG.md TYPE DOC COMPONENT talweg)
install(FILES cmake/copyright TYPE DOC COMPONENT talweg)
install(DIRECTORY docs TYPE DOC COMPONENT talweg)

# The Debian packages whose code is built into the programs, as archives, headers or the page's
# script. Their licences ask that their notices go with every copy.
set(built_in
  libabsl-dev libarchive-dev libcereal-dev libcli11-dev libfast-float-dev libfmt-dev
  libgrpc++-dev libgrpc-dev libhwy-dev libjs-chart.js libprotobuf-dev libspdlog-dev
  libsqlitecpp-dev nlohmann-json3-dev)
if(SKBUILD)  # A wheel also carries copies of shared libraries.
  list(APPEND built_in libbrotli1 libbz2-dev libc-ares2 libcpp-httplib-dev liblzma-dev libre2-dev
    libsqlite3-dev libssl-dev libxxhash-dev libzstd-dev prometheus-cpp-dev)
endif()
foreach(package IN LISTS built_in)
  file(REAL_PATH /usr/share/doc/${package}/copyright notice)
  install(FILES ${notice} RENAME ${package}.copyright
    DESTINATION ${CMAKE_INSTALL_DOCDIR}/third-party COMPONENT talweg OPTIONAL)
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} ${PROJECT_NAME} talweg /)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The talweg project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "trains linear models, on one machine or on a cluster")
set(CPACK_PACKAGE_DESCRIPTION "\
talweg needs no tuning, and every job reports a proven bound on its distance
from the optimum. This package has the command line with its dashboard, the
parameter server and the worker.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
