talweg_test(rpc
  SOURCES address_test.cc frames_test.cc identity_test.cc
  LINK talweg_access talweg_test_support)
