talweg_test(base
  SOURCES atomic_file_test.cc cpu_count_test.cc spare_lists_test.cc spinner_test.cc
          text_test.cc thread_pool_test.cc
  LINK talweg_test_support)
