function(talweg_deploy_test name script)
  talweg_script_test(${name} ${script} ${ARGN})
  # The time allows for making the base image, and for compiling in a container.
  set_tests_properties(${name} PROPERTIES RESOURCE_LOCK docker TIMEOUT 3600)
endfunction()

talweg_deploy_test(ComposeTest compose_test.py)
talweg_deploy_test(ImageFromSourceTest compose_test.py --from-source)
talweg_deploy_test(KubernetesTest kubernetes_test.py)
