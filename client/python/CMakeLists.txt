# The extension module, and what else goes into the wheel. pyproject.toml turns this on.
if(TALWEG_STATIC_LIBRARIES)
  message(FATAL_ERROR "The Python module needs -DTALWEG_STATIC_LIBRARIES=OFF: "
                      "the system's archives cannot go into a shared object.")
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NOSTRIP NB_SUPPRESS_WARNINGS NB_DOMAIN talweg
  native/cluster.cc native/data.cc native/errors.cc native/model.cc native/module.cc
  ../cli/job_flags.cc)
target_link_libraries(_native PRIVATE
  talweg_reports talweg_embedded_cluster talweg_job talweg_remote_cluster
  absl::strings absl::time)
# Only the entry point is exported, so nothing can clash with other modules' copies of a library.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)

install(TARGETS _native LIBRARY DESTINATION talweg COMPONENT python)
if(SKBUILD)
  # For the programs and documents of cmake/Packaging.cmake.
  set(CMAKE_INSTALL_BINDIR ${SKBUILD_SCRIPTS_DIR} CACHE PATH "" FORCE)
  set(CMAKE_INSTALL_DOCDIR ${SKBUILD_DATA_DIR}/share/doc/talweg CACHE PATH "" FORCE)
endif()
