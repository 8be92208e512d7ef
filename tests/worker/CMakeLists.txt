talweg_test(worker
  SOURCES kernels_test.cc resting_rows_test.cc
  LINK talweg_simd talweg_test_reference talweg_worker_core)
talweg_test(job_shards
  SOURCES malformed_orders_test.cc memory_test.cc shard_cache_test.cc summary_test.cc
          worker_rig.cc
  LINK talweg_test_support talweg_worker_core)
talweg_test(data_root
  SOURCES data_root_test.cc
  LINK talweg_test_support talweg_worker_files)
