function(talweg_deploy_test name script)
  add_test(NAME ${name} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  # The time allows for making the base image, and for compiling in a container.
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${PROJECT_BINARY_DIR}/bin
    RESOURCE_LOCK docker
    SKIP_RETURN_CODE 77
    TIMEOUT 3600)
endfunction()

talweg_deploy_test(ComposeTest compose_test.py)
talweg_deploy_test(ImageFromSourceTest compose_test.py --from-source)
talweg_deploy_test(KubernetesTest kubernetes_test.py)
