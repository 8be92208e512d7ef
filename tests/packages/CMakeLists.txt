talweg_script_test(InstallTest install_test.py ${PROJECT_BINARY_DIR})
talweg_script_test(DebianPackageTest deb_test.py ${PROJECT_BINARY_DIR})
set_tests_properties(DebianPackageTest PROPERTIES RESOURCE_LOCK docker)
