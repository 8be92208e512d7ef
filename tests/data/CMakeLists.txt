talweg_test(data
  SOURCES arrays_test.cc bounds_file_test.cc csv_test.cc files_test.cc libsvm_test.cc read_rows.cc
  LINK talweg_data talweg_test_support hwy::hwy)
